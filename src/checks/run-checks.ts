import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathMatcher } from '../config/globs.ts';
import { settingsAt } from '../config/resolve.ts';
import { CHECK_NAMES, type CheckName, type CustomRule, type Settings } from '../config/settings.ts';
import { originOf } from '../context/rules/rule-origin.ts';
import { placeOfEntry } from '../context/rules/rules-files.ts';
import type { ChangedFile } from '../core/change.ts';
import type { Finding } from '../core/finding.ts';
import { isNotebookPath } from '../core/path-kinds.ts';
import type { Notice } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { timeAllowance, timeLimiter } from '../core/time-limits.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Check, type CheckContext, type Hit, toFindings } from './check.ts';
import { checkSecrets } from './committed-secrets.ts';
import { checkEncoding, checkLargeBinary, checkLineEndings, hasUndeclaredEncoding } from './file-format.ts';
import { addedCode, addedLines } from './file-text.ts';
import { checkConflictMarkers, checkInvisibleCharacters } from './stray-text.ts';
import { checkSyntax } from './syntax.ts';

const MAX_ENCODING_NOTICES = 10;

const CHECKS: Readonly<Record<CheckName, Check>> = {
  encoding: checkEncoding,
  'line-endings': checkLineEndings,
  'conflict-markers': checkConflictMarkers,
  secrets: checkSecrets,
  'invisible-characters': checkInvisibleCharacters,
  syntax: checkSyntax,
  'large-binary': checkLargeBinary,
};

const MAX_RULE_HITS = 20;
const LINES_PER_BATCH = 1000;
/** The longest that a pattern can hold up the other reviews in this process, and the longest it may take in all. */
const BATCH_MS = 500;
const RULE_MS = 5000;

/** Runs the built-in checks and the project's own `rules`. None needs a model. */
export async function runChecks(
  files: readonly ChangedFile[],
  settings: Settings,
  masker: Masker,
  scope: RunScope,
  parsesCleanly?: CheckContext['parsesCleanly'],
  isRaised?: (hit: Hit) => boolean,
): Promise<{ findings: Finding[]; notices: Notice[] }> {
  const isIgnored = pathMatcher(settings.ignore);
  const checked = files.filter(
    ({ path, status, kind }) => status !== 'deleted' && kind !== 'symlink' && kind !== 'submodule' && !isIgnored(path),
  );
  const hits: Hit[] = [];
  const notices = checked
    .filter((file) => hasUndeclaredEncoding(file, settings))
    .slice(0, MAX_ENCODING_NOTICES)
    .map(({ path }): Notice => ({ kind: 'unreadable-encoding', detail: path }));

  for (const name of CHECK_NAMES) {
    const inTime = timeAllowance(settings.timeout, scope.signal);
    for (const file of checked.filter(({ path }) => settingsAt(settings, path).checks[name] !== false)) {
      const found = await inTime(() => CHECKS[name](file, { settings, masker, files, parsesCleanly }));
      scope.signal.throwIfAborted();
      if (found === null) {
        notices.push({ kind: 'check-stopped', detail: `check:${name}` });
        break;
      }
      for (const hit of found) hits.push({ ...hit, file, source: `check:${name}` });
    }
  }
  for (const rule of settings.rules) {
    scope.signal.throwIfAborted();
    const result = await applyRule(rule, checked, settings, masker);
    hits.push(...result.hits);
    if (result.stopped) notices.push({ kind: 'check-stopped', detail: `rule:${rule.id}` });
  }
  return { findings: await toFindings(hits, settings, masker, isRaised), notices };
}

/** Matches one of the project's `rules`. If it runs out of time it is `stopped`, with the hits found until then. */
async function applyRule(
  rule: CustomRule,
  files: readonly ChangedFile[],
  settings: Settings,
  masker: Masker,
): Promise<{ hits: Hit[]; stopped: boolean }> {
  const applies = pathMatcher(rule.paths);
  // A rule for notebooks may be about their code or about their JSON, such as one against outputs.
  const linesOf = (file: ChangedFile): Array<{ line: number; text: string }> =>
    isNotebookPath(file.path) ? [...addedCode(file, settings), ...addedLines(file)] : addedLines(file);
  const lines = files
    .filter(({ path }) => applies(path))
    .flatMap((file) => linesOf(file).map((line) => ({ file, ...line })));
  const pattern = new RegExp(rule.pattern);
  const [title = rule.id, ...details] = rule.message.trim().split('\n');
  const body = [...details, '', messagesFor(settings.language).checks.ruleBroken(`\`${rule.id}\``)].join('\n').trim();
  const { path, owner } = placeOfEntry(rule);
  const quote = masker.mask(title);
  const cited = { path, line: null, quote, origin: originOf(owner, quote, `rule:${rule.id}`) };
  const hits: Hit[] = [];
  const withinTime = timeLimiter(BATCH_MS);
  let spent = 0;

  for (let start = 0; start < lines.length && hits.length < MAX_RULE_HITS; start += LINES_PER_BATCH) {
    const began = performance.now();
    const finished = withinTime(() => {
      for (const { file, line, text } of lines.slice(start, start + LINES_PER_BATCH)) {
        if (hits.length === MAX_RULE_HITS || !pattern.test(text)) continue;
        hits.push({
          file,
          side: 'new',
          line,
          title,
          body,
          severity: rule.severity,
          category: 'guideline',
          source: `rule:${rule.id}`,
          group: 'change',
          rule: cited,
        });
      }
    });
    spent += performance.now() - began;
    await nextTurn();
    if (finished === null || spent > RULE_MS) return { hits, stopped: true };
  }
  return { hits, stopped: false };
}
