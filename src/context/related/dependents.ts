import { posix } from 'node:path';
import { contains } from '../../core/change.ts';
import { isTestPath } from '../../core/path-kinds.ts';
import { languageOf } from '../../syntax/languages.ts';
import type { Outline } from '../../syntax/outline.ts';
import { around, clip } from '../ranges.ts';
import type { SourceFile } from '../source-file.ts';
import { folderName, hasWord, isComment, isDistinctive, moduleKey, moduleName, withoutProse } from '../words.ts';
import type { ChangedSymbol } from './changed-symbols.ts';
import { FACTORS, type IsShown, MIN_SCORE, type Snippet } from './snippet.ts';

const MAX_FILES_A_SYMBOL = 8;
const USE_MARGIN = 3;

const REASONS = { removed: 'which the change removes', signature: 'whose signature changes', body: 'which changes' };

/** The places that use a changed symbol, among files that hold its name. */
export async function dependentsOf(
  symbol: ChangedSymbol,
  files: readonly SourceFile[],
  isShown: IsShown,
): Promise<Snippet[]> {
  const reason = `uses ${symbol.name}, ${REASONS[symbol.change]}`;
  const snippets: Snippet[] = [];
  let filesLeft = MAX_FILES_A_SYMBOL;
  for (const file of files) {
    const nextScore = (): number =>
      symbol.weight * FACTORS.repeat ** snippets.length * (isTestPath(file.path) ? FACTORS.inTest : 1);
    const isWanted = filesLeft > 0 && nextScore() >= MIN_SCORE && (await canSee(file, symbol));
    const outline = isWanted ? await file.outline() : null;
    if (!outline) continue;
    filesLeft -= 1;
    for (const line of usesIn(await file.lines(), outline, symbol, file.path)) {
      if (isShown(file.path, line) || nextScore() < MIN_SCORE) continue;
      const user = outline.definitions.findLast(
        (definition) => definition.names.length > 0 && contains(definition, line),
      );
      const near = around(line, USE_MARGIN);
      const ranges = user ? [around(user.heading.startLine, 0), clip(near, user)] : [near];
      snippets.push({ file, line, ranges, reason, score: nextScore() });
    }
  }
  return snippets;
}

/** Its calls; failing those, the lines that name it, as when it is passed along. */
function usesIn(
  lines: readonly string[],
  outline: Outline,
  { name, kind, change, path }: ChangedSymbol,
  inPath: string,
): number[] {
  const own = outline.definitions.filter(({ names }) => names.includes(name));
  const meansItsOwn = own.some((definition) => definition.kind === kind) && (inPath !== path || change === 'removed');
  if (meansItsOwn) return [];
  const calls = outline.calls.filter((call) => call.name === name).map(({ line }) => line);
  if (calls.length > 0 || (kind === 'function' && change === 'body' && !isDistinctive(name))) return calls;
  const skipped = [...own.map(({ heading }) => heading), ...(change === 'removed' ? [] : outline.imports)];
  return lines.flatMap((text, index) =>
    hasWord(text, name) &&
    hasWord(withoutProse(text), name) &&
    !isComment(text) &&
    !skipped.some((range) => contains(range, index + 1))
      ? [index + 1]
      : [],
  );
}

/** Names are matched as text, so a common one counts only where the file also names its module or class. */
async function canSee(file: SourceFile, { name, path, owners }: ChangedSymbol): Promise<boolean> {
  const language = languageOf(file.path);
  if (language !== languageOf(path)) return false;
  if (file.path === path || isDistinctive(name)) return true;
  const modules = await file.moduleKeys();
  if (modules.has(moduleKey(moduleName(path))) || owners.some((owner) => hasWord(file.unmaskedText(), owner)))
    return true;
  const seesFolder = posix.dirname(file.path) === posix.dirname(path) || modules.has(moduleKey(folderName(path)));
  return language?.folderIsPackage === true && seesFolder;
}
