import type { ChangedFile } from '../core/change.ts';
import { isLockFile, isTestPath } from '../core/path-kinds.ts';
import { messagesFor } from '../i18n/messages.ts';
import { grammarOf } from '../syntax/languages.ts';
import { findSyntaxErrors } from '../syntax/syntax-errors.ts';
import type { CheckContext, CheckHit } from './check.ts';
import { jsonErrorLine, yamlErrorLine } from './data-errors.ts';
import { isFixture, isSamplePath, nearestChange, wholeText } from './file-text.ts';
import { isPlainlyBroken } from './plain-breakage.ts';

const BROKEN_ON_PURPOSE = /invalid|broken|malformed|bad|error|fail|corrupt/i;

export async function checkSyntax(file: ChangedFile, { settings, parsesCleanly }: CheckContext): Promise<CheckHit[]> {
  const { path } = file;
  if (file.hunks.length === 0 || isFixture(path)) return [];
  if ((isTestPath(path) || isSamplePath(path)) && BROKEN_ON_PURPOSE.test(path)) return [];
  const after = wholeText(file, 'new', settings);
  // Lock files are large and a tool wrote them; what people break in them is a merge, which has its own check.
  if (after === null || isLockFile(path) || /^(?:<{7}|>{7}) /m.test(after)) return [];
  if (grammarOf(path) && (await parsesCleanly?.(file))) return [];

  const before = wholeText(file, 'old', settings);
  const line = await errorLine(path, after, before);
  if (line === null || (before !== null && (await errorLine(path, before, before)) !== null)) return [];
  const format = dataFormat(path);
  if (format === null && !isPlainlyBroken(path, before ?? '', after, line)) return [];
  const wording = messagesFor(settings.language).checks;
  return [
    {
      ...(format ? wording.brokenData(format, line) : wording.syntaxError(line)),
      ...nearestChange(file, line),
      severity: 'major',
      category: 'bug',
      group: 'file',
    },
  ];
}

export function dataFormat(path: string): 'JSON' | 'YAML' | null {
  if (/\.(?:jsonc?|ipynb)$/i.test(path)) return 'JSON';
  return /\.ya?ml$/i.test(path) ? 'YAML' : null;
}

/** The line of the first error, in code, JSON or YAML. */
export async function errorLine(path: string, text: string, before: string | null): Promise<number | null> {
  const format = dataFormat(path);
  if (format === 'JSON') return jsonErrorLine(path, text, before);
  if (format === 'YAML') return yamlErrorLine(text);
  return (await findSyntaxErrors(path, text))?.[0]?.line ?? null;
}
