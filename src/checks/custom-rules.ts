import { setImmediate as nextTurn } from 'node:timers/promises';
import { pathMatcher } from '../config/globs.ts';
import type { CustomRule, Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import { isNotebookPath } from '../core/path-kinds.ts';
import { timeLimiter } from '../core/time-limits.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { Hit } from './check.ts';
import { addedCode, addedLines } from './file-text.ts';

const MAX_HITS = 20;
const LINES_PER_BATCH = 1000;
/** The longest that a pattern can hold up the other reviews in this process, and the longest it may take in all. */
const BATCH_MS = 500;
const RULE_MS = 5000;

/** `stopped`: the pattern ran out of time, and the hits are those found until then. */
export async function applyRule(
  rule: CustomRule,
  files: readonly ChangedFile[],
  settings: Settings,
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
  const hits: Hit[] = [];
  const withinTime = timeLimiter(BATCH_MS);
  let spent = 0;

  for (let start = 0; start < lines.length && hits.length < MAX_HITS; start += LINES_PER_BATCH) {
    const began = performance.now();
    const finished = withinTime(() => {
      for (const { file, line, text } of lines.slice(start, start + LINES_PER_BATCH)) {
        if (hits.length === MAX_HITS || !pattern.test(text)) continue;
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
        });
      }
    });
    spent += performance.now() - began;
    await nextTurn();
    if (finished === null || spent > RULE_MS) return { hits, stopped: true };
  }
  return { hits, stopped: false };
}
