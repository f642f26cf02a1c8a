import * as z from 'zod';
import { decodeFile, parseJson, splitLines } from '../core/text.ts';
import { isDecrypted } from './ciphertext.ts';

/** A `filter` attribute's value, with what git's settings say of it. Its programs are never run. */
export interface FilterDriver {
  readonly name: string;
  readonly commands: string;
  /**
   * A `suspect` filter has a name or command that mentions secrets. `editing` is a text tool, which cannot encrypt but
   * may put in a placeholder.
   */
  readonly kind: 'encrypting' | 'suspect' | 'lfs' | 'harmless' | 'editing' | 'unknown';
}

/** One file as git stores it and as it lies on disk. */
export interface StoredAndDisk {
  readonly stored: Buffer;
  readonly disk: Buffer;
  /** The size that the file had on disk when git last stored or wrote it. */
  readonly recordedSize: number;
  /** Whether its time stamp and size are still those that git recorded. */
  readonly isUntouched: boolean;
}

/** What a filter does to a file. `replaced`: it swaps some words, such as a password for a placeholder. */
export type FilterEffect = 'encrypted' | 'replaced' | 'plain';

const ENCRYPTS =
  /crypt|cipher|sops|(?<![a-z])(r?age|enc|gpg2?|pgp|kms)(?![a-z])|openssl|vault|strongbox|eyaml|ejson|dotenvx|rot13|n-za-m/i;
const SUSPECT = /seal|secret|secure/i;
const HARMLESS = /prettier|iconv|nbstrip|nbdev|nbconvert|nb-clean|jupyter|keyword|(?<![a-z])(annex|fat)(?![a-z])/i;
const TEXT_TOOL =
  /^(cat|sed|[gm]?awk|e?grep|jq|yq|(un)?expand|dos2unix|unix2dos|black|ruff|prettier|gofmt|clang-format|indent)$/;
const REDACTS = /redact|scrub|secret|passw|token|credential|api.?key/i;
/** The folders in a program's path, which say nothing of what it does. */
const FOLDERS = /(?<=^|[\s"'])(?:[/~.]|[A-Za-z]:)[^\s"']*[\\/]/g;
const WORD = /[\p{L}_][\p{L}\p{N}_]*/gu;
const OPAQUE = /ENC[[(][^\s]*|[A-Za-z0-9+/]{6,}==?(?![\w"'=])|(?<![\w+/])(?=[A-Za-z+/]{0,40}\d)[A-Za-z0-9+/]{16,}/g;
const MIN_SURVIVING_SHARE = 0.5;
const MAX_TEMPLATES = 50;

const notebook = z.object({
  cells: z.array(z.object({ cell_type: z.string(), source: z.union([z.string(), z.array(z.string())]) })),
});

export function driverNamed(name: string, config: ReadonlyMap<string, string>): FilterDriver {
  // Git LFS passes files through its extensions, which may encrypt.
  const extensions = [...config.keys()].filter((key) => name === 'lfs' && /^lfs\.extension\..+\.clean$/.test(key));
  const keys = [...['clean', 'smudge', 'process'].map((step) => `filter.${name}.${step}`), ...extensions];
  const programs = keys.flatMap((key) => config.get(key)?.replace(FOLDERS, '') || []);
  const commands = programs.join('\n');
  return { name, commands, kind: kindOf(name, programs) };
}

function kindOf(name: string, programs: readonly string[]): FilterDriver['kind'] {
  const all = [name, ...programs].join('\n');
  if (ENCRYPTS.test(all)) return 'encrypting';
  if (SUSPECT.test(all) && !programs.every(isTextTool)) return 'suspect';
  if (name === 'lfs') return 'lfs';
  // Git stores a file as it is when the filter has no program.
  if (programs.length === 0 || HARMLESS.test(all)) return 'harmless';
  return programs.every(isTextTool) ? 'editing' : 'unknown';
}

function isTextTool(program: string): boolean {
  return TEXT_TOOL.test(program.split(' ')[0] ?? '') && !/ \| |\by\//.test(program);
}

/** Whether `git diff` shows such files decrypted. */
export function isDecryptingDiff(name: string, config: ReadonlyMap<string, string>): boolean {
  const programs = ['textconv', 'command'].map((step) => config.get(`diff.${name}.${step}`)?.replace(FOLDERS, ''));
  return ENCRYPTS.test([name, ...programs].join('\n'));
}

/** What the filter did to the file; null if an edit would explain the difference just as well. */
export function filterEffect(pair: StoredAndDisk, driver: FilterDriver): FilterEffect | null {
  if (isDecrypted(pair.stored, pair.disk)) return 'encrypted';
  if (pair.stored.length === 0) return null;
  const restored = withoutExpansions(pair, driver);
  const [stored, disk] = [decodeFile(pair.stored, 'utf-8'), decodeFile(restored, 'utf-8')];
  if (stored === disk) return 'plain';
  const expectedSize = pair.stored.length + pair.disk.length - restored.length;
  const isResized = ![expectedSize, expectedSize + splitLines(stored).length].includes(pair.recordedSize);
  // An index that was just reset records no size.
  const isFiltersWork = pair.isUntouched || (isResized && pair.recordedSize > 0);
  const [storedWords, diskWords] = [stored.match(WORD) ?? [], new Set(disk.match(WORD))];
  const lost = storedWords.filter((word) => !diskWords.has(word));
  if (lost.join('').length >= storedWords.join('').length * (1 - MIN_SURVIVING_SHARE)) {
    return isFiltersWork ? 'encrypted' : null;
  }

  // Most of it is stored readable, but a filter may encrypt single values.
  if (lost.length === 0 || !(pair.isUntouched || isResized)) return 'plain';
  const opaque = new Set(disk.match(OPAQUE));
  if ((stored.match(OPAQUE) ?? []).some((run) => !opaque.has(run))) return 'encrypted';
  return pair.disk.length === pair.recordedSize || REDACTS.test(driver.name + driver.commands) ? 'replaced' : 'plain';
}

/** Whether all that differs is a filter's doing: keywords, white space, dropped lines, a notebook's outputs. */
export function isUnedited(path: string, pair: StoredAndDisk, driver: FilterDriver): boolean {
  if (pair.isUntouched) return true;
  const [stored = '', disk = ''] = [pair.stored, withoutExpansions(pair, driver)].map((bytes) =>
    bytes.toString('latin1'),
  );
  if (stored === disk) return true;
  // Only UTF-16 is worth decoding: two different runs of bad bytes would decode alike.
  if (pair.disk.includes(0) && !pair.stored.includes(0) && decodeFile(pair.disk, 'utf-8') === pair.stored.toString())
    return true;
  const cells = path.endsWith('.ipynb') ? cellSources(stored) : null;
  if (cells !== null) return cells === cellSources(disk);
  // Only a file that kept its size, and that the filter is known to alter, gets the benefit of the doubt.
  if (pair.disk.length !== pair.recordedSize || pair.stored.length === pair.recordedSize) return false;
  return stored.replace(/\s+/g, '') === disk.replace(/\s+/g, '') || isSubsequence(splitLines(stored), splitLines(disk));
}

function isSubsequence(part: readonly string[], whole: readonly string[]): boolean {
  return whole.reduce((found, line) => found + Number(line === part[found]), 0) === part.length;
}

/** The file on disk, with `$Date: today $` and filled-in placeholders as git stores them. */
export function withoutExpansions({ stored, disk }: StoredAndDisk, { commands }: FilterDriver): Buffer {
  const before = stored.toString('latin1');
  const keywords = new Map(Array.from(before.matchAll(/\$([A-Z]\w+)(?:: )?\$/g), ([form, name]) => [name, form]));
  const isRecoded = commands.includes('iconv') && disk.includes(0) && !stored.includes(0);
  const text = (isRecoded ? Buffer.from(decodeFile(disk, 'utf-8')) : disk)
    .toString('latin1')
    .replace(/\$([A-Z]\w+):[^$\n]{0,300}\$/g, (form, name) => keywords.get(name) ?? form);
  const storedLines = new Set(before.split('\n'));
  const lines = text.split('\n').map(tabRestorer(storedLines, commands));
  const present = new Set(lines);
  const templates = [...storedLines].flatMap((line) => (present.has(line) ? [] : (templateOf(line, commands) ?? [])));
  for (const { line, prefix, suffix } of templates.slice(0, MAX_TEMPLATES)) {
    const at = lines.findIndex((each) => !storedLines.has(each) && each.startsWith(prefix) && each.endsWith(suffix));
    if (at >= 0) lines[at] = line;
  }
  return Buffer.from(lines.join('\n'), 'latin1');
}

/** Undoes an `expand` filter: a line that differs only by its tabs becomes the stored one. */
function tabRestorer(storedLines: ReadonlySet<string>, commands: string): (line: string) => string {
  const expand = /^expand\b(?:.*?(?:-t ?|--tabs[= ])(\d{1,2}))?/m.exec(commands);
  const indent = ' '.repeat(Number(expand?.[1] ?? 8));
  return (line) => {
    const spaced = expand ? line.replace(/^\t+/, (tabs) => indent.repeat(tabs.length)) : line;
    return storedLines.has(spaced) ? spaced : line;
  };
}

/** The line around a placeholder: `@VERSION@`, or a name or value that the filter's commands hold too. */
function templateOf(line: string, commands: string): { line: string; prefix: string; suffix: string } | null {
  const names = [...line.matchAll(/(@@?|%%?|__|\b)[A-Z][A-Z_]{3,40}?\1(?!\w)/g)];
  const found = names.findLast(([name]) => name.startsWith('@') || commands.includes(name));
  if (!found) {
    // A filter that blanks a setting holds both its key and the value that it writes.
    const [, prefix, key = '', value = ''] =
      /^(\W{0,80}([\w.-]{3,80})["']?\s{0,20}[:=]\s{0,20})(.{0,200})$/.exec(line.trimEnd()) ?? [];
    const isBlanked = commands.includes(key) && commands.includes(value.replace(/^["']|["',;]+$/g, ''));
    return prefix && isBlanked ? { line, prefix, suffix: '' } : null;
  }
  const [prefix, suffix] = [line.slice(0, found.index), line.slice(found.index + found[0].length)];
  return /\w/.test(prefix) ? { line, prefix, suffix } : null;
}

function cellSources(text: string): string | null {
  const { data } = notebook.safeParse(parseJson(text));
  if (!data) return null;
  const sources = data.cells.map(({ cell_type, source }) => [cell_type, [source].flat().join('')]);
  return JSON.stringify(sources.filter(([, source]) => source?.trim()));
}
