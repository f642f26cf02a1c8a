import { type ChangedFile, lineNumber, type Side } from './change.ts';
import { hasBinaryName, hasSourceName } from './path-kinds.ts';
import { BINARY_PROBE_BYTES, decodeFile, decodeText, encodingIn, looksBinary } from './text.ts';

/** Control characters other than white space and the escape of terminal colours. */
// biome-ignore lint/suspicious/noControlCharactersInRegex: they are the subject
export const CONTROLS = /[^\P{Cc}\t-\r\x1b\x7f-\x9f]/gu;

/** Compressed or encrypted bytes are a tenth control characters, and a script may well hold a few. */
const MAX_CONTROL_SHARE = { inCleanSource: 0.1, otherwise: 0.01 };

/** Whether bytes are text. Git's own test, one NUL, takes UTF-16 for binary and many a PDF for text. */
export function isText(path: string, bytes: Uint8Array, declaredEncoding: string): boolean {
  const sample = decodeFile(bytes.subarray(0, BINARY_PROBE_BYTES), declaredEncoding);
  if (sample.startsWith('%PDF-') || (looksBinary(bytes) && hasBinaryName(path))) return false;
  const undecoded = sample.split('\uFFFD').length - 1;
  if (!looksBinary(bytes) && undecoded === 0) return true;
  // Any bytes decode as UTF-16 with few control characters, so there the errors count too.
  const isWide = encodingIn(bytes, declaredEncoding).startsWith('utf-16');
  const odd = (sample.match(CONTROLS)?.length ?? 0) + (isWide ? undecoded : 0);
  const isCleanSource = undecoded === 0 && (hasSourceName(path) || sample.startsWith('#!'));
  return odd <= sample.length * MAX_CONTROL_SHARE[isCleanSource ? 'inCleanSource' : 'otherwise'];
}

/** The largest share of NULs in text: UTF-32 is three quarters NULs, and more than that is padding. */
const MAX_NUL_SHARE = 0.76;
const MIN_ASCII_SHARE = 0.3;

/** Whether bytes that are no text as they stand hold some: UTF-16 or UTF-32 with no mark, alone or after other text. */
export function isMisencodedText(bytes: Uint8Array): boolean {
  const sample = bytes.subarray(0, BINARY_PROBE_BYTES);
  const narrow = sample.filter((byte) => byte !== 0);
  if (narrow.length === sample.length || narrow.length < sample.length * (1 - MAX_NUL_SHARE)) return false;
  // Letters outside Latin-1 leave control bytes behind, so UTF-16 is also tried, from the first byte and the second.
  const wide = [0, 1].map((start) => decodeText(sample.subarray(start), 'utf-16le'));
  return [decodeText(narrow), ...wide].some((text) => {
    const [odd, ascii] = [
      text.replace(CONTROLS, '\uFFFD').split('\uFFFD').length - 1,
      text.match(/[\n -~]/g)?.length ?? 0,
    ];
    const isPlain = odd <= text.length * MAX_CONTROL_SHARE.otherwise && ascii >= text.length * MIN_ASCII_SHARE;
    return isPlain && text !== '' && !text.startsWith('%PDF-');
  });
}

/** How one side of a file starts, as far as that is known: from its bytes, or from a patch's hunk at line 1. */
export function beginningOf(file: ChangedFile, side: Side): string {
  const bytes = file[side]?.bytes ?? file[side]?.beginning;
  if (bytes) return decodeFile(bytes.subarray(0, BINARY_PROBE_BYTES), 'utf-8');
  const lines = file.hunks[0]?.lines.filter((line) => lineNumber(line, side) !== null) ?? [];
  const isAtTop = lines[0] !== undefined && lineNumber(lines[0], side) === 1;
  return isAtTop
    ? lines
        .map(({ text }) => `${text}\n`)
        .join('')
        .slice(0, BINARY_PROBE_BYTES)
    : '';
}

/** The pointers of large-file tools. Each pattern is a whole file, so that code which handles them is no match. */
const POINTERS: Readonly<Record<string, RegExp>> = {
  'Git LFS':
    /^version https:\/\/(?:git-lfs|hawser)\.github\.com\/spec\/v1\n(?:ext-\S+ \S+\n)*oid sha256:[\da-f]{64}\nsize \d+$/,
  'git-annex': /^(?:(?:\.\.\/)*\.git)?\/annex\/objects\/\S+$/,
  'git-fat': /^#\$# git-fat [\da-f]{40}(?: +\d+)?$/,
  'git-bigstore': /^bigstore\n(?:md5|sha\d+)\n[\da-f]{32,128}$/,
  'Google Drive': /^\{"(?:url|)": ?"[^\n]*"doc_id": ?"[\w-]+"[^\n]*\}$/,
};

/** Whether the file only stands for content that is kept outside git. */
export function isPointer(file: ChangedFile, side: Side = file.new ? 'new' : 'old'): boolean {
  const text = beginningOf(file, side).replaceAll('\r\n', '\n').trimEnd();
  // A DVC file with a command is a pipeline's stage, which someone wrote.
  if (file.path.endsWith('.dvc')) return /^outs:/m.test(text) && !/^cmd:/m.test(text);
  if (/\.(?:md5|sha\d+)$/.test(file.path)) return /^[\da-f]{32,128}$/.test(text);
  return Object.values(POINTERS).some((pattern) => pattern.test(text));
}

/** Whether a `.ts` file is an MPEG transport stream and no TypeScript: packets of 188 bytes that start with 0x47. */
export function isTransportStream(file: ChangedFile): boolean {
  const bytes = file.new?.bytes ?? file.new?.beginning;
  return [0, 188, 376].every((at) => bytes?.[at] === 0x47);
}

/** What generators write, from the start of a comment's line. A comment that only speaks of one does not match. */
const HEADERS = [
  // Go's convention, which sqlc, mockgen, stringer and many others follow.
  /^Code generated\b.*\bDO NOT EDIT/,
  // Meta's tools, Cargo, Relay, protobuf-es; C# and Visual Basic; Dart's build_runner.
  /^@generated(?:$| (?:by|from|SignedSource)\b| ?<<)/,
  /^auto-?generated ?\/?>/i,
  /^GENERATED (?:CODE|FILE)\b.*\bDO NOT (?:MODIFY|EDIT)/i,
  // Generators that name themselves and give no warning.
  /^(?:Auto-?)?generated (?:by|with) (?:the protocol buffer compiler|the gRPC|Thrift|Cython|GNU Autoconf|cffi|jOOQ|Pigeon)\b/i,
  /^(?:Generated from \S+ by ANTLR|A Bison parser, made by|A lexical scanner generated by flex|Generated by CoffeeScript \d)/,
  /^(?:Makefile\.in generated by automake|automatically generated by (?:rust-bindgen|the FlatBuffers compiler))/,
  /^(?:Form implementation generated from reading ui file|Form generated from reading UI file|Generated by roxygen2)/i,
  /^(?:NOTE: )?This (?:class|file) is auto[ -]?generated by (?:OpenAPI Generator|the swagger code generator)/i,
  /^(?:Generated by:? (?:OpenAPI Generator|https:\/\/openapi-generator\.tech)|File generated from our OpenAPI spec)/,
  /^This (?:file (?:is|was) (?:automatically )?generated by (?:SWIG|jOOQ)|code was generated by a tool\.$)/,
];

/** Any other generator says that it made this very file: in so many words, or in a headline that has no subject. */
const LEAD_IN =
  /^(?:(?:warning|note|notice|important|attention|caution|(?:please )?do not (?:edit|modify)(?: this file)?(?: manually| by hand)?)\W+){1,3}/i;
const SAYS_THIS_FILE =
  /^(?:(?:this|the following) (?:source |header )?(?:file|code|class|module|header|script)(?: is| was| has been)?(?: an?)? |this is (?:an? |code )?)(?:auto(?:matically)?[ -]?|machine[ -]|code[ -])?generated(?:$|[.!,:;]| (?:by|from|with|using|via|automatically|on|at|and|file|code)\b| [-(])/i;
const HEADLINE =
  /^(?:(?:file|code) )?(?:auto(?:matically)?[ -]?|machine[ -])?generated(?: file| code)?(?: automatically)?(?:$|[.!,:;]| (?:by|from|with|using|via)\b(?! (?:the|an?|our|your|each|its) [a-z]+(?:[ ,;]|\.?$|\. ))| -| DO NOT\b)/i;
/** The warning against editing the whole file that must go with it. "Do not change the order" is only advice. */
const WARNING =
  /(?:^|[^\w\s] ?|\b(?:please|so|and|you) )(?:do not|don't|never|should not|must not)(?: manually| directly| hand-?)? ?(?:edit|modify|change|make (?:any |direct |manual )?changes(?: to| in)?)(?: or \w+)?(?: (?:(?:the contents of )?this|the) (?:file|class|code)| it)?(?: manually| directly| by hand)?(?:$|[.!,;:)]| [^\w\s]| (?:as|because|instead)\b)/i;
const OTHER_WARNINGS = [
  /\bDO NOT (?:EDIT|MODIFY)\b(?! (?:the|THE|[a-z]*s)\b)/,
  /\b(?:changes|edits|modifications)\b[^.]{0,60}\b(?:will|may) be (?:overwritten|lost)/i,
  /\b(?:this file|and) (?:should|must) not be (?:manually )?(?:edited|modified)/i,
];
/** Scaffolding, migrations and an assistant's code start out generated, and are then kept by hand. */
const KEPT_BY_HAND = [
  /\b(?:please adjust|safe to edit|feel free to|(?:you (?:can|may)|meant to be) (?:edit|modif|customi[sz]))/i,
  /\b(?:then|since|but|and|now|later) (?:\w+ ){1,3}(?<!(?:edit|modify|change|not|be|it|file) (?:\w+ )?)(?:by hand|manually)\b/i,
  /\b(?:then|since|but|and|now|later) (?:hand[ -]|manually )\w+ed\b|\b(?:originally|initially) (?:auto-?)?generated/i,
  /\bgenerated (?:by|with|using) \W?(?:an? |the help of |GitHub |Google |OpenAI )?(?:Claude|Copilot|ChatGPT|GPT|Codex|Cursor|Gemini|AI|LLM)\b/i,
  /\b(?:edit|modify|change)\w* (?:\w+ ){0,3}(?:between|outside|except)\b|\bbegin (?:of )?(?:auto-?)?generated\b/i,
];

const LINE_COMMENT = /^(?:\/\/[/!]?|#+|--+|;+|%+|'|!|\.\.|dnl\b|rem\b|::)/i;
const BLOCK_COMMENTS = [
  ['<!--', '-->'],
  ['/*', '*/'],
  ['<#', '#>'],
  ['(*', '*)'],
  ['{-', '-}'],
  ['"""', '"""'],
] as const;
/** What may stand above a file's first comment. */
const PROLOGUE = /^(?:$|<\?(?:php|xml)\b[^;]*$|---$|['"]use \w+['"];?$|package [\w.]+;?$|@echo off$)/i;
const MAX_LINE_CHARACTERS = 300;
/** How far the warning may stand from the statement that a file is generated. */
const MAX_LINES_APART = 6;

interface CommentLine {
  /** The line's text, without the comment's markers and decoration. */
  readonly words: string;
  /** The line is indented as an example, in quotation marks, or a comment inside a comment. */
  readonly isQuoted: boolean;
}

/** Whether the comments at the top of a file say that a tool wrote it. In doubt they do not, and the file is read. */
export function saysGenerated(path: string, beginning: string): boolean {
  if (!/generated|made by/i.test(beginning)) return false;
  const comments = leadingComments(beginning, /\.(?:mdx?|markdown)$/i.test(path));
  const wordsNear = (index: number): string[] =>
    comments.slice(Math.max(0, index - MAX_LINES_APART), index + MAX_LINES_APART + 1).map(({ words }) => words);
  return comments.some(({ words }, index) => {
    if (!/generated|made by/i.test(words) || !standsAlone(comments, index)) return false;
    const near = wordsNear(index);
    if (KEPT_BY_HAND.some((pattern) => pattern.test(near.join(' ')))) return false;
    if (HEADERS.some((header) => header.test(words))) return true;
    const statement = words.replace(LEAD_IN, '');
    const saysThisFile = SAYS_THIS_FILE.test(
      statement.replace(/^it (?:is|was)/i, statement === words ? '$&' : 'this is'),
    );
    return (saysThisFile || HEADLINE.test(statement)) && warns(near);
  });
}

/** Whether a line speaks of its own file: it neither continues a sentence nor is the example that one announces. */
function standsAlone(comments: readonly CommentLine[], index: number): boolean {
  const line = comments[index];
  if (!line || line.isQuoted) return false;
  const before = comments.slice(0, index).findLast(({ words }) => words !== '')?.words ?? '';
  if (/:$/.test(before) && !LEAD_IN.test(before)) return false;
  const above = comments[index - 1]?.words ?? '';
  const isOpenSentence = /^\S+ .*[\w,]$/.test(above) && !/[:@]|eslint|prettier|copyright/i.test(above);
  const isLinked = /\b(?:is|are|was|be|the|an?|with|line|header|says|like|writes|emits|prints)$/.test(above);
  return !isOpenSentence || (/^[A-Z@]|^auto-?generated ?\/?>/.test(line.words) && !isLinked);
}

function warns(lines: readonly string[]): boolean {
  // A line that starts with a capital starts a sentence, with or without a full stop before it.
  const text = lines
    .join('\n')
    .replace(/(?<=\w)\n(?=[A-Z\n]|$)/g, '. ')
    .replace(/\s+/g, ' ')
    .trim();
  return [WARNING, ...OTHER_WARNINGS].some((warning) => warning.test(text));
}

/** A file's leading comments. In Markdown `#` starts a heading, so only HTML's and the front matter's count. */
function leadingComments(text: string, isMarkdown: boolean): CommentLine[] {
  const comments: CommentLine[] = [];
  const blocks = isMarkdown ? BLOCK_COMMENTS.slice(0, 1) : BLOCK_COMMENTS;
  let closer: string | undefined;
  let rulers = 0;
  for (const whole of text.split('\n')) {
    const line = whole.trim();
    const block = closer ? undefined : blocks.find(([opener]) => line.startsWith(opener));
    closer ??= block?.[1];
    if (line === '---') rulers++;
    if (!closer && PROLOGUE.test(line)) {
      comments.push({ words: '', isQuoted: false });
      continue;
    }
    const sign = closer ? (block?.[0] ?? /^\*+/.exec(line)?.[0] ?? '') : LINE_COMMENT.exec(line)?.[0];
    if (sign === undefined || (!closer && isMarkdown && rulers !== 1)) break;
    const body = (sign ? line.slice(sign.length) : whole).slice(0, MAX_LINE_CHARACTERS).trimEnd();
    // Many headers are centred or indented in their comment, but none in a docstring.
    const isExample = closer === '"""' ? /^\s{2}/.test(body) : /^ ?\t/.test(body) && sign !== '';
    comments.push({
      words: body.replace(/(?:\*\/|-->|""")$/, '').replace(/^[^\w@]+|[\s*#=]+$/g, ''),
      isQuoted: isExample || /^\s*(?:["'`>]|(?:\/\/|#|--|\/\*|<!--) )/.test(body),
    });
    if (closer && line.includes(closer, block?.[0].length)) closer = undefined;
  }
  return comments;
}

const NO_CODE =
  /^[\s\p{P}]*$|^\s*(?:\/\/|\/\*|\*[\s/]|#\s|--\s|<!--|import\s|from\s+\S+\s+import\s|#include\b|(?:using|use) [\w\\.:{}, *]+;)/u;

/** Whether a line holds code that can be wrong, as punctuation, a comment or an import does not. */
export function holdsCode(line: string): boolean {
  return !NO_CODE.test(line);
}
