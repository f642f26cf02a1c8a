import { pathMatcher } from '../config/globs.ts';
import { CHECK_NAMES, type CheckName, type Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import type { Finding } from '../core/finding.ts';
import type { Notice } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { timeAllowance } from '../core/time-limits.ts';
import type { Masker } from '../secrets/masker.ts';
import type { Check, CheckContext, Hit } from './check.ts';
import { checkSecrets } from './committed-secrets.ts';
import { checkConflictMarkers } from './conflict-markers.ts';
import { applyRule } from './custom-rules.ts';
import { checkEncoding, hasUndeclaredEncoding } from './encoding.ts';
import { checkInvisibleCharacters } from './invisible-characters.ts';
import { checkLargeBinary } from './large-binary.ts';
import { checkLineEndings } from './line-endings.ts';
import { checkSyntax } from './syntax.ts';
import { toFindings } from './to-findings.ts';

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

/** The built-in checks and the project's own `rules`. None needs a model. */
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

  for (const name of CHECK_NAMES.filter((candidate) => settings.checks[candidate] !== false)) {
    const inTime = timeAllowance(settings.timeout, scope.signal);
    for (const file of checked) {
      const found = await inTime(() => CHECKS[name](file, { settings, files, parsesCleanly }));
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
    const result = await applyRule(rule, checked, settings);
    hits.push(...result.hits);
    if (result.stopped) notices.push({ kind: 'check-stopped', detail: `rule:${rule.id}` });
  }
  return { findings: await toFindings(hits, settings, masker, isRaised), notices };
}
