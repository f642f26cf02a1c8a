import { access, constants, lstat, mkdir, readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parseLessons, scopedBlocks } from '../context/rules/lessons.ts';
import { LESSONS_PATH } from '../context/rules/rules-files.ts';
import { sourceOf } from '../context/rules/rules-syntax.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { writeWhole } from '../core/file-io.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { ancestry } from '../git/names.ts';
import type { Dismissal } from './dismissals.ts';
import type { NewLesson } from './new-lessons.ts';

/** Where a lessons file is. `root` may be reached by a symbolic link, but nothing in `name` may be one. */
export interface LessonsPlace {
  readonly root: string;
  readonly name: string;
}

/** The keys of dismissals that earlier runs have read, kept in comments at the end of the file. */
export interface DismissalKeys {
  /** Dismissals that gave a lesson. They are not read again, so a lesson that people delete does not return. */
  readonly learnt: ReadonlySet<string>;
  /** Dismissals that gave no lesson, but may together with later ones. */
  readonly passed: ReadonlySet<string>;
}

const HEADER = `# Review lessons

<!-- secondlook-lessons: 1 -->

Secondlook drops a finding that a lesson covers. Each bullet is a lesson for the paths in the heading above it. Edit or delete any of them.
`;
const MEMORY = /^<!-- secondlook-(learnt|passed):([\s\da-f]*)-->[ \t]*(?:\r?\n|$)/gm;
const MAX_LINKS = 5;

/** The text of a lessons file, with any byte-order mark. Empty when there is no file yet. */
export async function readLessonsFile({ root, name }: LessonsPlace): Promise<string> {
  const path = join(root, name);
  for (const place of ancestry(name).map((step) => join(root, step))) {
    if ((await lstat(place).catch(() => null))?.isSymbolicLink()) throw linkRefusal(place);
  }
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'ENOENT') return Buffer.alloc(0);
    throw new UsageError(`Cannot read ${path} (${errorMessage(error)}). Make it a readable file.`);
  });
  return lessonsText(path, bytes);
}

/** The text of the lessons file on a branch. Empty when there is none. */
export async function readCommittedLessons(files: Snapshot): Promise<string> {
  const [link] = (await files.links?.((path) => ancestry(LESSONS_PATH).includes(path.toLowerCase())))?.keys() ?? [];
  if (link !== undefined) throw linkRefusal(link);
  const name = (await files.paths()).findLast((path) => path.toLowerCase() === LESSONS_PATH);
  if (name === undefined) return '';
  const bytes = (await files.read([name])).get(name);
  if (!bytes) throw new UsageError(`Cannot read ${name} on the default branch. Make it a smaller, plain file.`);
  return lessonsText(name, Buffer.from(bytes));
}

function linkRefusal(path: string): UsageError {
  return new UsageError(
    `${path} is a symbolic link, and lessons are never written through one. Put the real one in its place.`,
  );
}

function lessonsText(path: string, bytes: Buffer): string {
  const text = bytes.toString();
  if (bytes.includes(0) || !bytes.equals(Buffer.from(text))) {
    throw new UsageError(`${path} is not in UTF-8. Save it as UTF-8.`);
  }
  if (Number(/<!--\s*secondlook-lessons:\s*(\d+)/.exec(text)?.[1]) > 1) {
    throw new UsageError(`${path} is in the format of a later Secondlook. Upgrade to add to it.`);
  }
  return text;
}

/** Throws if the file cannot be written, so that this shows before a model is paid. */
export async function checkWritable({ root, name }: LessonsPlace): Promise<void> {
  const path = join(root, name);
  let folder = dirname(path);
  while (folder !== dirname(folder) && !(await lstat(folder).catch(() => null))) folder = dirname(folder);
  await access(folder, constants.W_OK).catch((error: unknown) => {
    throw new UsageError(`Cannot write ${path} (${errorMessage(error)}). Allow it, or pass --dry-run.`);
  });
}

/** Replaces the file atomically, so that an interruption cannot lose what people wrote. */
export async function writeLessonsFile({ root, name }: LessonsPlace, text: string): Promise<void> {
  const path = join(root, name);
  await mkdir(dirname(path), { recursive: true });
  const mode = (await lstat(path).catch(() => null))?.mode;
  await writeWhole(path, text, { mode });
}

/**
 * The text to add to, of a file on disk and the one in force that it is a copy of. The copy is begun anew only when all
 * of it is in force. `isBehind`: putting the copy in the other's place would lose lines.
 */
export function textToExtend(copy: string, inForce: string): { text: string; isBehind: boolean } {
  const partsOf = (text: string): string[] => [
    ...text
      .replace(MEMORY, '')
      .split('\n')
      .map((line) => line.trim())
      .filter(Boolean),
    ...readDismissalKeys(text).learnt,
  ];
  const holds = (text: string, other: string): boolean => {
    const parts = new Set(partsOf(text));
    return partsOf(other).every((part) => parts.has(part));
  };
  if (inForce !== '' && holds(inForce, copy)) return { text: inForce, isBehind: false };
  return { text: copy, isBehind: !holds(copy, inForce) };
}

export function readDismissalKeys(text: string): DismissalKeys {
  const keys = (kind: keyof DismissalKeys): Set<string> =>
    new Set([...text.matchAll(MEMORY)].flatMap(([, name, list]) => (name === kind && list?.match(/\w+/g)) || []));
  return { learnt: keys('learnt'), passed: keys('passed') };
}

/** Whether the file links to the dismissal's thread, even in a lesson that people wrote or commented out. */
export function linksTo(text: string, { url }: Dismissal): boolean {
  const words = text.split(/[\s()<>,]+/).map((word) => word.replace(/[.;]$/, ''));
  return words.includes(linkTarget(url));
}

/** The file with the lessons added. Only our own comments at the end are rewritten, so all that people wrote stays. */
export async function withLessons(
  original: string,
  lessons: readonly NewLesson[],
  memory: DismissalKeys,
): Promise<string> {
  const mark = original.startsWith('\uFEFF') ? '\uFEFF' : '';
  const newline = /\r?\n/.exec(original)?.[0] ?? '\n';
  const own = (addition: string): string => addition.replaceAll('\n', newline);
  let text = original.slice(mark.length).replace(MEMORY, '');
  if (text.trim() === '') text = own(HEADER);
  for (const lesson of lessons) {
    const { at, addition } = await placeFor(text, lesson);
    text = text.slice(0, at) + own(addition) + text.slice(at);
  }
  const comments = Object.entries(memory)
    .filter(([, keys]) => keys.size > 0)
    .map(([name, keys]) => `<!-- secondlook-${name}: ${[...keys].sort().join(' ')} -->\n`);
  text += own(blankLineAfter(text) + comments.join(''));
  await confirmReadable(original, text, lessons);
  return mark + text;
}

/** The lessons as Markdown, under the headings that they have in the file. */
export function listLessons(lessons: readonly NewLesson[]): string {
  const sections = [...new Set(lessons.map(heading))].map((title) => {
    const items = lessons.filter((lesson) => heading(lesson) === title).map((lesson) => item('- ', lesson));
    return `${title}\n\n${items.join('\n')}\n`;
  });
  return sections.join('\n');
}

/** Where to insert a lesson: at the end of the last list for the same paths, in its style, or else in a new section. */
async function placeFor(text: string, lesson: NewLesson): Promise<{ at: number; addition: string }> {
  const { text: mended, blocks } = await scopedBlocks(text);
  const list = blocks.findLast(({ node, paths }) => node.type === 'list' && isSameScope(paths, lesson.paths))?.node;
  const last = list?.type === 'list' ? list.children.at(-1) : undefined;
  if (!last?.position) return { at: text.length, addition: blankLineAfter(text) + listLessons([lesson]) };
  const source = sourceOf(last, mended).trimEnd();
  const lines = [...text.matchAll(/([^\r\n]*)(?:\r\n|\r|\n|$)/g)].slice(last.position.start.line - 1);
  const indent = /^[ \t]*/.exec(lines[0]?.[1] ?? '')?.[0] ?? '';
  const bullet = /^\s*(\S+)/.exec(source)?.[1]?.replace(/\d+/, (number) => String(Number(number) + 1));
  const lastLine = lines[source.split('\n').length - 1];
  const lineEnd = lastLine ? lastLine.index + (lastLine[1]?.length ?? 0) : text.length;
  return { at: lineEnd, addition: `\n${item(`${indent}${bullet} `, lesson)}` };
}

function isSameScope(a: readonly string[], b: readonly string[]): boolean {
  return a.toSorted().join('\n') === b.toSorted().join('\n');
}

function heading({ paths }: NewLesson): string {
  return isSameScope(paths, ['**']) ? '## All files' : `## ${paths.map((glob) => `\`${glob}\``).join(', ')}`;
}

function item(bullet: string, { text, dismissals }: NewLesson): string {
  const latest = dismissals.toSorted((a, b) => a.number - b.number).slice(-MAX_LINKS);
  const links = latest.map(
    ({ project = '', number, url }) => `[${project.replace(/[^\p{L}\p{N}_./ -]/gu, '')}#${number}](${linkTarget(url)})`,
  );
  if (links.length === 0) return bullet + text;
  return `${bullet}${text}\n${bullet.replace(/\S/g, ' ')}${links.join(' ')}`;
}

function linkTarget(url: string): string {
  return url
    .replace(/[\s<>]/g, encodeURIComponent)
    .replaceAll('(', '%28')
    .replaceAll(')', '%29');
}

function blankLineAfter(text: string): string {
  if (/\n\r?\n$/.test(text)) return '';
  return text.endsWith('\n') ? '\n' : '\n\n';
}

/** Throws unless reviews will see the added lessons: an unclosed code block or comment would swallow them. */
async function confirmReadable(before: string, after: string, added: readonly NewLesson[]): Promise<void> {
  const [old, now] = await Promise.all([parseLessons(before), parseLessons(after)]);
  const scopes = (lessons: ReadonlyArray<Pick<NewLesson, 'paths'>>): string[] =>
    lessons.map(({ paths }) => paths.toSorted().join());
  if (isSameScope(scopes([...old, ...added]), scopes(now))) return;
  throw new UsageError(
    `Reviews could not read lessons added to the file. Close the code block or comment that is left open in it.`,
  );
}
