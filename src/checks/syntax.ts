import type { YAMLError } from 'yaml';
import type { ChangedFile } from '../core/change.ts';
import { isLockFile, isTestPath } from '../core/path-kinds.ts';
import { parseJson, splitLines } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import { languageOf, sourceOf } from '../syntax/languages.ts';
import { findSyntaxErrors } from '../syntax/parser.ts';
import type { CheckContext, CheckHit } from './check.ts';
import { isFixture, isSamplePath, nearestChange, wholeText } from './file-text.ts';

const BROKEN_ON_PURPOSE = /invalid|broken|malformed|bad|error|fail|corrupt/i;

/** Files named `.json` whose readers accept comments and trailing commas. */
const RELAXED_JSON =
  /\.jsonc$|(?:^|\/)(?:[tj]sconfig[^/]*|\.[^/]+|[^/]*settings[^/]*|deno|devcontainer|turbo|nx|project|angular|rush|biome|tslint|typedoc|tsdoc|api-extractor[^/]*|cspell|renovate|pyrightconfig|wrangler|language-configuration|launch|tasks|[^/]*color-theme)\.json$|(?:^|\/)\.[^/]+\/.*\.json$/i;
const TEMPLATE = /(?:^|[:,[-])[ \t]{0,80}(?:\{\{|\{%|\{#)|<%|^#(?:if|foreach)\b/m;
const TEMPLATE_SLOT = /\{\{|\$\{|[:,[] ?(?:\$\w|@\w+@|%\w+%|__\w+__)/;
/** The longest YAML that is searched for repeated keys, which takes time with the square of their number. */
const MAX_LENGTH_FOR_REPEATED_KEYS = 100_000;

const COMMENT_OR_STRING =
  /\/\*[\s\S]*?(?:\*\/|$)|\/\/.*|(?<!\S)# .*|"(?:[^"\\\n]|\\.){0,2000}"|'(?:[^'\\\n]|\\.){0,2000}'/g;
const BRACKETS = ['()', '[]', '{}'];
/** An operator with nothing after it, a doubled `=` or comma, or a quote that is never closed. */
const UNFINISHED = /\s(?:[=+/-]|[=!]==?|&&|\|\|) ?[;,)]|\s= =\s|\w,,|[=(,] ?["'][^"']{0,200}$/;
const BLOCK_WITHOUT_COLON = /^\s*(?:def|class|if|elif|else|for|while|try|except|finally|with)\b[^:\\]*(?<![,([{\\])$/;

export async function checkSyntax(file: ChangedFile, { settings, parsesCleanly }: CheckContext): Promise<CheckHit[]> {
  const { path } = file;
  if (file.hunks.length === 0 || isFixture(path)) return [];
  if ((isTestPath(path) || isSamplePath(path)) && BROKEN_ON_PURPOSE.test(path)) return [];
  const after = wholeText(file, 'new', settings);
  // Lock files are large and a tool wrote them; what people break in them is a merge, which has its own check.
  if (after === null || isLockFile(path) || /^(?:<{7}|>{7}) /m.test(after)) return [];
  const language = languageOf(path, after);
  if (language && (language.isUnchecked || (await parsesCleanly?.(file)))) return [];

  const before = wholeText(file, 'old', settings);
  const line = await errorLine(path, after, before);
  if (line === null || (before !== null && (await errorLine(path, before, before)) !== null)) return [];
  const format = dataFormat(path);
  // A component's markup need not balance its brackets.
  const codeOf = (text: string): string => sourceOf(path, text)?.code ?? text;
  if (format === null && !isPlainlyBroken(path, codeOf(before ?? ''), codeOf(after), line)) return [];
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

/** The line of the first JSON error. `before` is the file's old text, which shows which dialect its readers accept. */
async function jsonErrorLine(path: string, text: string, before: string | null): Promise<number | null> {
  if (text.trim() === '' || isStrictJson(text) || text.trim().split('\n').every(isStrictJson)) return null;
  const isRelaxed = RELAXED_JSON.test(path) || (before === null ? /^[ \t]*\/[/*]/m.test(text) : !isStrictJson(before));
  const { parse } = await import('@humanwhocodes/momoa');
  try {
    parse(text, { mode: isRelaxed ? 'jsonc' : 'json', allowTrailingCommas: isRelaxed });
    return null;
  } catch (error) {
    const line = error instanceof Error && 'line' in error && typeof error.line === 'number' ? error.line : null;
    return line === null || /\{%|<%/.test(lineOf(text, line)) || hasTemplateSlot(text, line) ? null : line;
  }
}

async function yamlErrorLine(text: string): Promise<number | null> {
  if (TEMPLATE.test(text)) return null;
  const { parseAllDocuments, isScalar } = (await import('yaml')).default;
  const documents = parseAllDocuments(text, {
    prettyErrors: false,
    strict: false,
    uniqueKeys:
      text.length <= MAX_LENGTH_FOR_REPEATED_KEYS &&
      ((a, b) => isScalar(a) && isScalar(b) && a.source === b.source && a.source !== '<<'),
  });
  const [error] = documents.flatMap((document) => document.errors).sort((a, b) => a.pos[0] - b.pos[0]);
  if (!error || isWidelyAccepted(error, text)) return null;
  const line = text.slice(0, error.pos[0]).split('\n').length;
  return hasTemplateSlot(text, line) ? null : line;
}

/**
 * Whether most parsers overlook an error: they let brackets and quotes continue on a line with too little indentation.
 */
function isWidelyAccepted({ code, message, pos }: YAMLError, text: string): boolean {
  const count = (characters: RegExp, within = text): number => within.match(characters)?.length ?? 0;
  if (message.includes('sufficiently indented')) return count(/[[{]/g) === count(/[\]}]/g);
  if (message.includes('Missing closing "')) return count(/(?<!\\)"/g, text.slice(pos[0])) % 2 === 1;
  if (message.includes("Missing closing '")) return /'[ \t]*$/m.test(text.slice(pos[0]).split(/\w: '/)[0] ?? '');
  return code === 'TAG_RESOLVE_FAILED' || code === 'RESOURCE_EXHAUSTION';
}

function hasTemplateSlot(text: string, line: number): boolean {
  return TEMPLATE_SLOT.test(lineOf(text, line).replace(/"[^"]*"|\$\{\{/g, ''));
}

function lineOf(text: string, line: number): string {
  return text.split('\n')[line - 1] ?? '';
}

function isStrictJson(text: string): boolean {
  return parseJson(text) !== undefined;
}

/**
 * Confirms a parser's error by simpler means. Grammars know no macros and lag behind their languages, so alone
 * they call much valid code broken; what people really break is brackets, quotes and half-typed lines.
 */
function isPlainlyBroken(path: string, before: string, after: string, errorLine: number): boolean {
  const [codeBefore, codeAfter] = [withoutCommentsAndStrings(before), withoutCommentsAndStrings(after)];
  const isUnbalanced = BRACKETS.some(
    (pair) =>
      unclosed(after, pair) !== unclosed(before, pair) && unclosed(codeAfter, pair) !== unclosed(codeBefore, pair),
  );
  // A parser may only notice on the next line.
  const [previous = '', line = ''] = [2, 1].map((back) =>
    withoutCommentsAndStrings(splitLines(after)[errorLine - back] ?? '').trimEnd(),
  );
  const lacksColon = path.endsWith('.py') && [previous, line].some((text) => BLOCK_WITHOUT_COLON.test(text));
  return isUnbalanced || UNFINISHED.test(line) || lacksColon;
}

function withoutCommentsAndStrings(text: string): string {
  return text.replace(COMMENT_OR_STRING, (match) => (/^["']/.test(match) ? '_' : ''));
}

function unclosed(text: string, pair: string): number {
  return text.split(pair.charAt(0)).length - text.split(pair.charAt(1)).length;
}
