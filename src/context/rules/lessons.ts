import type { Heading, ListItem, RootContent } from 'mdast';
import { pathMatcher } from '../../config/globs.ts';
import { descendants, parseMarkdown, sourceOf, splitGlobs } from './rules-syntax.ts';

/** What the team has told us not to raise. */
export interface Lesson {
  readonly paths: readonly string[];
  readonly text: string;
  appliesTo(path: string): boolean;
}

interface WrittenLesson extends Lesson {
  /** The threads that it was learnt from, which are the links at its end. */
  readonly threads: readonly string[];
}

const LAST_LINK =
  /(?:\[[^[\]]*\]\((?<linked>[^\s()]+)\)|<(?<angled>https?:[^\s<>]+)>|(?<=^|[\s(])(?<bare>https?:[^\s(),]+))[\s,;.)]*$/;
/** What word processors, chats and Japanese keyboards give for a bullet, and the escaped one of some editors. */
const OTHER_BULLET = /^(\s*)(?:[•◦▪‣●○■·・･–—−‐－＊\uF0B7]|\\[-*](?= ))\s*(?=[^\s–—])/;
const UNSPACED_MARK = /^(?:-(?=[\p{L}`])|\*(?=\p{L}[^*]*$)|\d+[.)](?=\p{L})|#{2,6}(?=[^#\s]))/u;
/** A line such as `src/api/**:` in place of a heading. Its lessons would otherwise hold everywhere. */
const LINE_OF_GLOBS =
  /^(?:\*\*(?=`))?(?<globs>`[^`*/]*[*/][^`]*`(?:, ?`[^`]+`)*|[\w.-]+\/\S*(?=:)|\*+[./]\S+(?=:)):?(?:\*\*)?:? *$/;

/**
 * Reads `.secondlook/lessons.md`: each bullet is a lesson for the globs in the code spans of the heading above it,
 * or for all files when there are none. Everything else in the file is for people.
 */
export async function parseLessons(markdown: string): Promise<WrittenLesson[]> {
  const { text, blocks } = await scopedBlocks(markdown);
  return blocks.flatMap(({ node, paths }) =>
    itemsOf(node)
      .map((item) => splitLinks(wordsOf(item, text)))
      .filter((lesson) => lesson.text !== '')
      .map((lesson) => ({ ...lesson, paths, appliesTo: pathMatcher(paths) })),
  );
}

/** Whether a file without lessons holds text that was probably meant as some. Our own header is not such text. */
export async function lacksBullets(markdown: string): Promise<boolean> {
  const nodes = (await scopedBlocks(markdown)).blocks.map(({ node }) => node);
  const firstSection = nodes.findIndex((node) => node.type === 'heading' && node.depth > 1);
  const sections = firstSection < 0 ? [] : nodes.slice(firstSection);
  return (markdown.includes('secondlook-lessons:') ? sections : nodes).some(({ type }) => type === 'paragraph');
}

/**
 * The top-level blocks of the file, each with the globs that hold where it stands. Their positions are in `text`, the
 * file as proper Markdown, which has the same lines.
 */
export async function scopedBlocks(
  markdown: string,
): Promise<{ text: string; blocks: Array<{ node: RootContent; paths: string[] }> }> {
  const text = await asMarkdown(markdown);
  let headings: Heading[] = [];
  const blocks = (await parseMarkdown(text)).children.map((node) => {
    if (node.type === 'heading') headings = [...headings.filter(({ depth }) => depth < node.depth), node];
    const paths = headings.map((heading) => globsIn(heading, text)).findLast((globs) => globs.length > 0) ?? ['**'];
    return { node, paths };
  });
  return { text, blocks };
}

/** Mends what people type or paste as a list, and Markdown takes for a paragraph or for code. */
async function asMarkdown(typed: string): Promise<string> {
  const lines = typed.split(/\r\n|\r|\n/).map((line) =>
    line
      .replace(/[\u200B\uFEFF]/g, '')
      .replace(/(`[^`]*`)|\p{Zs}/gu, (_, code?: string) => code ?? ' ')
      .replace(OTHER_BULLET, '$1- ')
      .replace(UNSPACED_MARK, '$& ')
      .replace(LINE_OF_GLOBS, '###### $<globs>'),
  );
  for (const node of (await parseMarkdown(lines.join('\n'))).children) {
    const [first, last] = [(node.position?.start.line ?? 1) - 1, node.position?.end.line ?? 0];
    const indent = node.type === 'code' ? /^\s+(?=(?:[-*+]|\d+[.)])\s)/.exec(lines[first] ?? '')?.[0] : undefined;
    for (let at = first; indent && at < last; at += 1) lines[at] = lines[at]?.replace(indent, '') ?? '';
  }
  return lines.join('\n');
}

function wordsOf(item: ListItem, text: string): string {
  const comments = descendants(item).filter((node) => node.type === 'html' && node.value.startsWith('<!--'));
  const source = item.children.map((child) => sourceOf(child, text)).join(' ');
  return comments.reduce((rest, comment) => rest.replace(sourceOf(comment, text), ' '), source);
}

function itemsOf(node: RootContent): ListItem[] {
  return node.type === 'list' ? node.children : [];
}

function globsIn(heading: Heading, text: string): string[] {
  const spans = descendants(heading).flatMap((node) =>
    node.type === 'inlineCode' && node.value.trim() ? [node.value.trim()] : [],
  );
  // The file's title may name the project in code.
  if (spans.length > 0) return spans.flatMap(splitGlobs).filter((glob) => heading.depth > 1 || /[*/]/.test(glob));
  // Read as a title, a glob typed without its backticks would silence findings everywhere.
  const title = sourceOf(heading, text)
    .replace(/^#+|\n[\s=-]*$| #+ *$/g, '')
    .trim()
    .replace(/^\*\*(\w.*)\*\*$/, '$1')
    .replace(/:$/, '');
  const parts = splitGlobs(title);
  if (heading.depth > 1 && parts.every((part) => !/\s/.test(part) && /[*/]|\../.test(part))) return parts;
  const words = parts.flatMap((part) => part.split(/\s+/)).map((word) => word.replace(/^[("“]|[)"”:]$/g, ''));
  return words.filter((word) => /^\*\.\S|\w\/$|\/\*|\*\/\S/.test(word));
}

function splitLinks(item: string): { text: string; threads: string[] } {
  const threads: string[] = [];
  let text = item.replace(/\s+/g, ' ').trim();
  for (let link = LAST_LINK.exec(text); link; link = LAST_LINK.exec(text)) {
    threads.unshift(link.groups?.linked ?? link.groups?.angled ?? link.groups?.bare ?? '');
    text = text.slice(0, link.index).replace(/[ (,]+$/, '');
  }
  return { text, threads };
}
