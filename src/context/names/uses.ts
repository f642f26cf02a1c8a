import { contains } from '../../core/change.ts';
import type { Definition, Outline } from '../../syntax/outline.ts';
import type { SourceFile } from '../source-file.ts';
import { textOf, wordsIn } from '../words.ts';

/** One place where a file says a name. */
export interface Use {
  readonly name: string;
  readonly line: number;
  /** The words before it, `a` and `b` in `a.b.name`. An empty one stands for an expression, as in `f().name`. */
  readonly qualifiers: readonly string[];
  /** How many arguments it is called with; null if it is not called, or they cannot be counted. */
  readonly argumentCount: number | null;
}

/** A definition, with what decides whether a use can mean it. */
export interface Target {
  readonly file: SourceFile;
  /** Where its file is, and was before the change. */
  readonly paths: readonly string[];
  readonly kind: Definition['kind'];
  /** The classes or objects that it belongs to, the innermost last. */
  readonly owners: readonly string[];
  /** What the innermost one extends or implements. */
  readonly bases: readonly string[];
  /** It is written outside the class on whose objects it is called. */
  readonly isExtension: boolean;
  /** The function or, for a `static` of C, the file outside which it cannot be seen. */
  readonly confinedTo: Definition | 'file' | null;
  readonly parameters: { readonly min: number; readonly max: number } | null;
}

const MAX_LOOK_BACK = 200;
const MAX_USES_PER_LINE = 8;
const MAX_CALL_LINES = 40;
const MAX_CALL_CHARACTERS = 4000;
const SEPARATOR = /[?!&]*(?:(?<!\.)\.|::|->)$/;

/** The uses of a name on a line. `text` differs from the file's line for one that the change removes. */
export function usesOn(lines: readonly string[], line: number, name: string, text = lines[line - 1] ?? ''): Use[] {
  const uses: Use[] = [];
  for (
    let at = text.indexOf(name);
    at >= 0 && uses.length < MAX_USES_PER_LINE;
    at = text.indexOf(name, at + name.length)
  ) {
    if (/\w/.test(text.charAt(at - 1) + text.charAt(at + name.length))) continue;
    const rest = text.slice(at + name.length, at + MAX_CALL_CHARACTERS);
    const following = text === lines[line - 1] && rest.includes('(') ? lines.slice(line, line + MAX_CALL_LINES) : [];
    // Go continues a chain after the dot.
    const previous = (lines[line - 2] ?? '').trimEnd().endsWith(').') ? ').' : '';
    const before = text.slice(Math.max(0, at - MAX_LOOK_BACK), at).trimStart() || previous;
    const argumentCount = listAt([rest, ...following].join('\n'))?.length ?? null;
    uses.push({ name, line, qualifiers: qualifiersAtEnd(before.replace(/#$/, '')), argumentCount });
  }
  return uses;
}

function qualifiersAtEnd(text: string): string[] {
  if (!SEPARATOR.test(text)) return [];
  const rest = text.replace(SEPARATOR, '');
  const word = /(?<!\w)\w+$/.exec(rest)?.[0] ?? '';
  return [...(word ? qualifiersAtEnd(rest.slice(0, -word.length)) : []), word];
}

/** The items of the list in round brackets that a text starts with; null if there is none, or it does not end. */
function listAt(text: string): string[] | null {
  const start = /^(?:<[^()]{0,200}>|\[[^()]{0,200}\])?\(/.exec(text)?.[0].length;
  if (start === undefined) return null;
  const code = text
    .slice(start, MAX_CALL_CHARACTERS)
    .replace(/"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`/g, '""')
    .replace(/\/\/.*/g, '')
    .replace(/(?<=\w)<[\w\s,.?[\]<>]{1,200}>/g, '');
  const items = [''];
  let depth = 0;
  for (const character of code) {
    if ('([{'.includes(character)) depth += 1;
    else if (')]}'.includes(character)) depth -= 1;
    if (depth < 0) return items.map((item) => item.trim()).filter(Boolean);
    if (character === ',' && depth === 0) items.push('');
    else items[items.length - 1] += character;
  }
  return null;
}

/** The definitions around a line, outer ones first. */
export function definitionsAround({ definitions }: Outline, line: number): Definition[] {
  return definitions.filter((definition) => contains(definition, line));
}

export async function targetOf(file: SourceFile, definition: Definition, name: string): Promise<Target> {
  const [lines, all] = [await file.lines(), (await file.outline())?.definitions ?? []];
  const outer = all
    .slice(0, all.indexOf(definition))
    .filter(
      ({ heading, endLine }) => heading.startLine <= definition.heading.startLine && endLine >= definition.endLine,
    )
    .filter(
      ({ kind, endLine, heading }) =>
        kind === 'type' || heading.startLine < definition.heading.startLine || endLine > definition.endLine,
    );
  const holders = outer.filter(({ kind }) => kind !== 'function');
  const heading = textOf(lines, definition.heading).slice(0, MAX_CALL_CHARACTERS);
  const at = heading.search(new RegExp(`(?<![\\w@])${name.replace(/\W/g, '.')}(?!\\w)`));
  const before = heading.slice(Math.max(0, at - MAX_LOOK_BACK), Math.max(0, at));
  const after = heading.slice(at + name.length).replace(/^ *(?:[=:] *(?:async *)?(?:function *\w* *)?)?/, '');
  const list = definition.kind === 'function' && at >= 0 ? listAt(after) : null;
  // Go, C++, Kotlin and prototypes name the owner in the heading: `(s *Server) Close`, `Server::close`.
  const receiver =
    /^func \((?:\w+ )?\*?(\w+)/.exec(before)?.[1] ?? qualifiersAtEnd(before).findLast((word) => word !== 'prototype');
  const owners = [...holders.flatMap(({ names }) => names.slice(0, 1)), receiver ?? ''].filter(
    (owner) => !NO_OWNER.test(owner),
  );
  const innermost = holders.at(-1);
  const isAssigned = receiver !== undefined && !before.startsWith('func ');
  const inFunction =
    isAssigned || innermost === outer.at(-1)
      ? null
      : outer.findLast(({ kind, names }) => kind === 'function' && names.length > 0);
  const isStatic = /\.c(c|pp|xx)?$/.test(file.path) && outer.length === 0 && definition.signature.startsWith('static');
  return {
    file,
    paths: [file.path],
    kind: definition.kind,
    owners,
    bases: innermost?.kind === 'type' ? typeNamesIn(textOf(lines, innermost.heading)) : [],
    isExtension: /\bfun\b.*\.$/.test(before) || /^this \w/.test(list?.[0] ?? ''),
    confinedTo: isStatic ? 'file' : (inFunction ?? null),
    parameters: list && parameterRange(list),
  };
}

const NO_OWNER = /^(|exports|module|self|this)$/;

export function typeNamesIn(text: string): string[] {
  return wordsIn(text).filter((word) => /^\p{Lu}/u.test(word));
}

function parameterRange(list: readonly string[]): Target['parameters'] {
  const own = list.filter((text) => !/^(&?(mut )?self|cls|void|[*/])$/.test(text));
  const isRest = (text: string): boolean => /\.\.\.|^\*|^(params|vararg) /.test(text);
  const needed = own.filter((text) => !isRest(text) && !/=(?!>)|\?:|^this\b|^[{[]/.test(text));
  return {
    min: needed.length,
    max: own.some((text) => isRest(text) || /^[{[]/.test(text)) ? Number.POSITIVE_INFINITY : own.length,
  };
}

/** Whether a call has as many arguments as a function takes. What cannot be counted fits. */
export function fitsCall({ parameters }: Target, { argumentCount }: Use): boolean {
  return !parameters || argumentCount === null || (argumentCount >= parameters.min && argumentCount <= parameters.max);
}

/** What a variable was declared as, or made by: `http.Client` or `NewServer`, as its words. */
export interface Declaration {
  readonly line: number;
  readonly words: readonly string[];
}

const MAX_DECLARATION_CHARACTERS = 400;
const TYPE = String.raw`((?:\w+(?:\.|::))*[A-Z][\w.]*(?:[<[][\w\s,.?<[]*)?)`;

/** The lines that say what a variable or field holds, as far as its shape shows that in any language. */
export function declarationsOf(variable: string, path: string, lines: readonly string[]): Declaration[] {
  const name = String.raw`(?<!\w)${variable}(?!\w)`;
  const isGo = path.endsWith('.go');
  const shapes = [
    isGo
      ? String.raw`${name}(?:, \w+)* +[*[\]]*${TYPE}`
      : String.raw`(?<![\w.])${TYPE}[>\]?*&]* +[*&$]*${name} *(?:[=;,){:]|in\b|$)`,
    `${name}[?!]?: *(?:&|mut |readonly |")*${TYPE}`,
    String.raw`${name}(?:, \w+)* *:?= *(?:await |new |try |&)*([\w.:]+)(?:<[^()]*>)? ?[({]`,
  ].map((shape) => new RegExp(shape));
  return lines.flatMap((text, index) => {
    if (text.length > MAX_DECLARATION_CHARACTERS || !text.includes(variable)) return [];
    // Compiling a shape costs far more than trying it, and waits for its first try. So signs rule most of them out.
    const [before, after] = [text.slice(0, text.lastIndexOf(variable)), text.slice(text.indexOf(variable))];
    const mayFit = [/[A-Z]/.test(isGo ? after : before), /:.*[A-Z]/s.test(after), /=.*[({]/s.test(after)];
    const type = shapes.map((shape, at) => mayFit[at] && shape.exec(text)?.[1]).find(Boolean);
    return type ? [{ line: index + 1, words: wordsIn(type) }] : [];
  });
}
