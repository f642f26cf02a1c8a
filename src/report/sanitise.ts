import type { List, PhrasingContent, RootContent, Table } from 'mdast';
import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import { codeFence, codeSpan, defuseRawText, paragraphCodeSpan, printable } from './safe-code.ts';

/**
 * Where inline text is shown. `line` is a title or a table cell, which may also end up inside a link's text or an HTML
 * element.
 */
type TextContext = 'paragraph' | 'line';

/** A piece of inline text: plain, or Markdown that is safe already. */
type Piece = string | { readonly markdown: string };

/** Constructs that are left unparsed, so that they stay text and are escaped with it. */
const READ_AS_TEXT = ['htmlFlow', 'htmlText', 'definition', 'gfmFootnoteDefinition', 'tasklistCheck'];
const BLOCKS = ['blockQuote', 'codeFenced', 'codeIndented', 'headingAtx', 'list', 'thematicBreak'];
/** Fences that some forge applies, draws, sends to a server or runs as a query. */
const LIVE_FENCE =
  /^(?:suggestion|mermaid|math|latex|katex|asciimath|.*uml|.*diag|geojson|topojson|stl|glql|kroki|graphviz|dot|d2|dbml|ditaa|bpmn|bytefield|erd|excalidraw|nomnoml|pikchr|structurizr|svgbob|symbolator|tikz|umlet|vega|wavedrom|wireviz|query)/i;
/** The parser's time grows with the square of the markup, so text with more than this is shown unparsed. */
const MAX_MARKUP = 1500;
const MAX_LENGTH = 65_536;
const DEEP_NESTING = /^(?:[ \t]*(?:>|(?:[-+*]|\d+[.)])[ \t])){20}/m;
const COUNTED_MARKUP = /[*~[\]>`|@]|(?<![a-z\d])_|_(?![a-z\d])|[-+.)](?<![a-z].)[ \t]|\n/gi;

const ADDRESS = /(?:(?<![a-z])[a-z]{2,12}:\/\/|\bwww\.)[!#-&(-;=?-[\]_a-z~]*[\w/#=-]/;
const MENTION = /(?<![a-z\d])@(?![\s])(?:[\w./-]*\w)?|@(?=[<{])/;
const REFERENCE = /(?:(?<![\w./-])[\w./-]{1,200})?[#!&]\d+|(?<![a-z\d])GH-\d+/;
/** Text that a forge acts on, with the rest of its word, which would otherwise start a new one after the code span. */
const ACTIVE_TEXT = new RegExp(
  `((?:${ADDRESS.source}|${MENTION.source}|${REFERENCE.source})(?:[\\w@]|://[!-~]*)*)`,
  'i',
);
/** A link to an issue leaves a note on it, an upload is embedded, and `user@` disguises the host. */
const PLAIN_LINK = /^https?:\/\/[a-z\d.:-]+(?:[/?#][^@]*)?$/i;
const LINK_WITH_EFFECT =
  /\/(?:issues|pulls?|merge_requests|pull-?requests?|discussions|epics|work_items|_workitems|commit|user-attachments|uploads|assets)\//i;

const ESCAPED_MARKUP =
  /(?<![![\]])\[[a-z\d][a-z\d -]{0,40}\](?![([:])|[\\*[\]|`<]|(?<![a-z\d])_|_(?![a-z\d])|&(?=[#\w])|[~$](?!\d)/gi;
/** Characters that Bitbucket's Markdown cannot escape with a backslash. */
const ENTITIES: Readonly<Record<string, string>> = {
  '<': '&lt;',
  '&': '&amp;',
  '`': '&#96;',
  '~': '&#126;',
  $: '&#36;',
  '=': '&#61;',
  ':': '&#58;',
};
const STARTS_BLOCK = /^[#>+=:/-]|(?<=^\d{1,9})[.)](?=\s|$)/gm;
const DELIMITERS = { emphasis: '*', strong: '**', delete: '~~' };

/**
 * Makes Markdown that we did not write safe to post. It is parsed, and written out again from the few constructs that
 * do nothing but format, so whatever else it held is shown and not obeyed.
 */
export function sanitiseMarkdown(text: string): string {
  const source = printable(text);
  return isTooComplex(source) ? codeFence('', source) : blocks(parse(source, READ_AS_TEXT));
}

/** Makes text safe to post on one line, as a title or a table cell. */
export function sanitiseInline(text: string): string {
  const source = printable(text).replace(/[ \t\n]+/g, ' ');
  const [paragraph] = isTooComplex(source) ? [] : parse(source, [...READ_AS_TEXT, ...BLOCKS]);
  return safeProse(paragraph?.type === 'paragraph' ? paragraph.children : [{ type: 'text', value: source }], 'line');
}

function isTooComplex(source: string): boolean {
  if (source.length > MAX_LENGTH || DEEP_NESTING.test(source)) return true;
  return (source.match(COUNTED_MARKUP)?.length ?? 0) > MAX_MARKUP;
}

function parse(source: string, disabled: string[]): RootContent[] {
  // Addresses in plain text are found when it is written out, so the parser's slow second search is left out.
  const mdastExtensions = gfmFromMarkdown().map((extension) => ({ ...extension, transforms: [] }));
  const extensions = [gfm({ singleTilde: false }), { disable: { null: disabled } }];
  return fromMarkdown(source, { extensions, mdastExtensions }).children;
}

function blocks(nodes: readonly RootContent[]): string {
  return nodes
    .map(block)
    .filter((text) => text !== '')
    .join('\n\n');
}

function block(node: RootContent): string {
  switch (node.type) {
    case 'paragraph':
      return safeProse(node.children, 'paragraph');
    case 'heading':
      return `${'#'.repeat(node.depth)} ${safeProse(node.children, 'line')}`.trimEnd();
    case 'code':
      return codeFence(plainLanguage(node.lang ?? ''), node.value);
    case 'blockquote':
      return blocks(node.children).replace(/^/gm, '> ');
    case 'list':
      return list(node);
    case 'table':
      return table(node);
    default:
      return node.type === 'thematicBreak' ? '***' : '';
  }
}

function plainLanguage(language: string): string {
  return /^[a-z][\w+#-]{0,20}$/i.test(language) && !LIVE_FENCE.test(language) ? language : '';
}

function list(node: List): string {
  const items = node.children.map((item) => blocks(item.children)).filter((text) => text !== '');
  // A number of ten digits would no longer start an item.
  const start = Math.min(node.start ?? 1, 1_000_000);
  return items
    .map((text, index) => {
      const bullet = node.ordered ? `${start + index}. ` : '- ';
      return bullet + text.replace(/\n(?=.)/g, `\n${' '.repeat(bullet.length)}`);
    })
    .join(node.spread ? '\n\n' : '\n');
}

function table(node: Table): string {
  return pipeTable(node.children.map((row) => row.children.map((cell) => safeProse(cell.children, 'line'))));
}

/** A Markdown table of cells that are already sanitised. The first row is its header. */
export function pipeTable([head = [], ...body]: readonly string[][], alignsRight = (_column: number) => false): string {
  const rule = head.map((_, column) => (alignsRight(column) ? '---:' : '---'));
  return [head, rule, ...body].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

function safeProse(nodes: readonly PhrasingContent[], context: TextContext): string {
  const lines = phrasing(nodes, context).split('\n');
  return lines
    .map((line) => line.trim())
    .filter((line) => line !== '')
    .join(context === 'line' ? ' ' : '\n')
    .replace(STARTS_BLOCK, escapeCharacter);
}

function phrasing(nodes: readonly PhrasingContent[], context: TextContext): string {
  // Neighbouring text is read as one, or a mention could be put together from harmless halves.
  const parts: string[] = [];
  let text = '';
  for (const piece of nodes.flatMap((node) => pieces(node, context))) {
    if (typeof piece === 'string') {
      text += piece;
    } else if (piece.markdown !== '') {
      parts.push(...safeText(text, context), piece.markdown);
      text = '';
    }
  }
  return [...parts, ...safeText(text, context)]
    .filter((part) => part !== '')
    .map((part, index, all) => (part.startsWith('`') && all[index - 1]?.endsWith('`') ? ` ${part}` : part))
    .join('');
}

function pieces(node: PhrasingContent, context: TextContext): Piece[] {
  switch (node.type) {
    case 'inlineCode':
      if (context === 'paragraph') return [{ markdown: paragraphCodeSpan(node.value) }];
      return /<[a-z/!?]|\]\(/i.test(node.value) ? [node.value] : [{ markdown: codeSpan(node.value) }];
    case 'emphasis':
    case 'strong':
    case 'delete': {
      const inner = phrasing(node.children, context).trim();
      return [{ markdown: inner && `${DELIMITERS[node.type]}${inner}${DELIMITERS[node.type]}` }];
    }
    case 'link': {
      // The address is spelt out, so that a label cannot disguise it.
      const label = node.children.flatMap((child) => pieces(child, context));
      const isBare = label.length === 1 && ['', 'http://', 'mailto:'].some((scheme) => node.url === scheme + label[0]);
      return isBare || node.url === '' ? label : [...label, ` (${node.url})`];
    }
    case 'image':
      return [node.alt ? `${node.alt} (` : '(', { markdown: codeSpan(node.url.replaceAll('<', '%3C')) }, ')'];
    case 'break':
      return ['\n'];
    default:
      return ['value' in node ? node.value : ''];
  }
}

function safeText(text: string, context: TextContext): string[] {
  return printable(text)
    .split(ACTIVE_TEXT)
    .map((part, index) => {
      if (index % 2 === 0) return defuseRawText(part).replace(ESCAPED_MARKUP, escapeCharacter);
      const isLink = context === 'paragraph' && PLAIN_LINK.test(part) && !LINK_WITH_EFFECT.test(part);
      return isLink ? `<${part}>` : codeSpan(part);
    });
}

/** Escapes one character. A longer match is a word in brackets, which is no link and reads better as it is. */
function escapeCharacter(match: string): string {
  return match.length > 1 ? match : (ENTITIES[match] ?? `\\${match}`);
}
