import type { YAMLError } from 'yaml';
import { parseJson } from '../core/text.ts';

/** Files named `.json` whose readers accept comments and trailing commas. */
const RELAXED_JSON =
  /\.jsonc$|(?:^|\/)(?:[tj]sconfig[^/]*|\.[^/]+|[^/]*settings[^/]*|deno|devcontainer|turbo|nx|project|angular|rush|biome|tslint|typedoc|tsdoc|api-extractor[^/]*|cspell|renovate|pyrightconfig|wrangler|language-configuration|launch|tasks|[^/]*color-theme)\.json$|(?:^|\/)\.[^/]+\/.*\.json$/i;
const TEMPLATE = /(?:^|[:,[-])[ \t]{0,80}(?:\{\{|\{%|\{#)|<%|^#(?:if|foreach)\b/m;
const TEMPLATE_SLOT = /\{\{|\$\{|[:,[] ?(?:\$\w|@\w+@|%\w+%|__\w+__)/;
/** The search for repeated keys takes time with the square of their number. */
const MAX_LENGTH_FOR_REPEATED_KEYS = 100_000;

/** The line of the first error. `before` is the file's last text, which shows which dialect its readers accept. */
export async function jsonErrorLine(path: string, text: string, before: string | null): Promise<number | null> {
  if (text.trim() === '' || isStrictJson(text) || text.trim().split('\n').every(isStrictJson)) return null;
  const isRelaxed = RELAXED_JSON.test(path) || (before === null ? /^[ \t]*\/[/*]/m.test(text) : !isStrictJson(before));
  const { parse } = await import('@humanwhocodes/momoa');
  try {
    parse(text, { mode: isRelaxed ? 'jsonc' : 'json', allowTrailingCommas: isRelaxed });
    return null;
  } catch (error) {
    const line = error instanceof Error && 'line' in error && typeof error.line === 'number' ? error.line : null;
    return line === null || /\{%|<%/.test(lineOf(text, line)) || hasSlot(text, line) ? null : line;
  }
}

export async function yamlErrorLine(text: string): Promise<number | null> {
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
  return hasSlot(text, line) ? null : line;
}

/** Most parsers let brackets and quotes continue on a line with less indentation than the standard asks for. */
function isWidelyAccepted({ code, message, pos }: YAMLError, text: string): boolean {
  const count = (characters: RegExp, within = text): number => within.match(characters)?.length ?? 0;
  if (message.includes('sufficiently indented')) return count(/[[{]/g) === count(/[\]}]/g);
  if (message.includes('Missing closing "')) return count(/(?<!\\)"/g, text.slice(pos[0])) % 2 === 1;
  if (message.includes("Missing closing '")) return /'[ \t]*$/m.test(text.slice(pos[0]).split(/\w: '/)[0] ?? '');
  return code === 'TAG_RESOLVE_FAILED' || code === 'RESOURCE_EXHAUSTION';
}

function hasSlot(text: string, line: number): boolean {
  return TEMPLATE_SLOT.test(lineOf(text, line).replace(/"[^"]*"|\$\{\{/g, ''));
}

function lineOf(text: string, line: number): string {
  return text.split('\n')[line - 1] ?? '';
}

function isStrictJson(text: string): boolean {
  return parseJson(text) !== undefined;
}
