// Vue and Svelte components: their script blocks are parsed, and their markup is read as text.

interface Part {
  readonly start: number;
  readonly end: number;
}

interface Script extends Part {
  readonly lang: string;
}

/** A name that a component's markup calls, hands to an event or uses as a tag. */
interface MarkupCall {
  readonly name: string;
  readonly line: number;
}

/** An attribute's value may hold `>`, as in `generic="T extends Array<string>"`. */
const OPENING =
  /<!--|<(?<tag>script|style|svelte:head)(?<attributes>\s(?:[^<>"']|"[^"]{0,1000}"|'[^']{0,1000}'){0,2000})?>/g;
const LANG = /\slang\s*=\s*["']?(\w+)/;
const TYPE = /\stype\s*=\s*["']?(?:(?:text|application)\/)?([\w+/-]+)/;
const GRAMMAR_BY_LANG = new Map([
  ['tsx', 'tsx'],
  ['ts', 'typescript'],
  ['typescript', 'typescript'],
  ...['js', 'jsx', 'javascript', 'module', 'babel'].map((lang) => [lang, 'javascript'] as const),
]);

/** A component's scripts with all else blanked, so that lines keep their numbers, and the grammar that reads them all. */
export function scriptsOf(text: string): { grammar: string; code: string } {
  const { scripts } = partsOf(text);
  const grammars = scripts.map(({ lang }) => GRAMMAR_BY_LANG.get(lang));
  let code = '';
  for (const { start, end } of scripts) {
    code += blank(text.slice(code.length, start)) + text.slice(start, end);
    // In place of the closing tag, so that the next block does not continue this one's last statement.
    if (end < text.length) code += ';';
  }
  return { grammar: ['tsx', 'typescript'].find((grammar) => grammars.includes(grammar)) ?? 'javascript', code };
}

const EXPRESSION = /\{[^{}]{1,2000}(?=[{}])|\}[^{}<>"]{1,2000}(?=\})|\s(?:[@:#]|v-)[\w.:[\]-]{0,80}="[^"]{1,2000}"/g;
const CALLED = /(?<![\w$])([A-Za-z_$][\w$]*)\(/g;
const HANDLER_OR_TAG =
  /<([A-Z][\w$]*)|\s(?:@|v-on:|on:?)[\w.:|-]{1,80}=["{]\s{0,9}(?:[\w$]+\.){0,5}([A-Za-z_$][\w$]*)\s{0,9}["}]|\suse:([\w$]+)/g;

export function callsInMarkup(text: string): MarkupCall[] {
  let markup = '';
  for (const { start, end } of partsOf(text).notMarkup)
    markup += text.slice(markup.length, start) + blank(text.slice(start, end));
  markup += text.slice(markup.length);

  const inExpressions = [...markup.matchAll(EXPRESSION)].flatMap((expression) =>
    [...expression[0].matchAll(CALLED)].map((call) => ({ name: call[1], at: expression.index + call.index })),
  );
  const named = [...markup.matchAll(HANDLER_OR_TAG)].map((match) => ({
    name: match[1] ?? match[2] ?? match[3],
    at: match.index + 1,
  }));
  let [line, counted] = [1, 0];
  return [...inExpressions, ...named]
    .sort((a, b) => a.at - b.at)
    .map(({ name = '', at }) => {
      for (; counted < at; counted++) if (markup[counted] === '\n') line++;
      return { name, line };
    });
}

function partsOf(text: string): { scripts: Script[]; notMarkup: Part[] } {
  const scripts: Script[] = [];
  const notMarkup: Part[] = [];
  const opening = new RegExp(OPENING);
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    const { tag, attributes = '' } = match.groups ?? {};
    // A tag in the middle of a line is in a string or an example.
    const isInText = !/(?:^\uFEFF?|[\n>])[ \t]*$/.test(text.slice(Math.max(0, match.index - 80), match.index));
    if (tag && (isInText || attributes.endsWith('/'))) continue;
    const start = opening.lastIndex;
    const closing = text.indexOf(tag ? `</${tag}` : '-->', start);
    const end = closing < 0 ? text.length : closing;
    opening.lastIndex = end;
    // The scripts in a page's head are not the component's.
    if (tag === 'svelte:head') continue;
    notMarkup.push({ start, end });
    const lang = LANG.exec(attributes)?.[1] ?? TYPE.exec(attributes)?.[1] ?? 'js';
    if (tag === 'script' && GRAMMAR_BY_LANG.has(lang)) scripts.push({ start, end, lang });
  }
  return { scripts, notMarkup };
}

function blank(text: string): string {
  return text.replace(/[^\n]+/g, (line) => ' '.repeat(line.length));
}
