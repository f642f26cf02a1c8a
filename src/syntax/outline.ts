import type { Node } from 'web-tree-sitter';
import type { LineRange } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import { callsInMarkup } from './components.ts';
import { type Language, type Source, sourceOf } from './languages.ts';
import { bareName, hasOwnName, nameNode, valueNames } from './names.ts';
import { readTree } from './parser.ts';

/** A function, type or value in a file. Its range starts at the comments and attributes above it. */
export interface Definition extends LineRange {
  /** Its names: none for a callback, and two for `exports.a = function b() {}`. */
  readonly names: readonly string[];
  readonly kind: 'function' | 'type' | 'value';
  /** The lines before the body. */
  readonly heading: LineRange;
  /** The text before the body, without white space. */
  readonly signature: string;
}

interface Call {
  readonly name: string;
  readonly line: number;
}

export interface Outline {
  /** The definitions, outer ones before those inside them. */
  readonly definitions: readonly Definition[];
  readonly calls: readonly Call[];
  readonly imports: readonly LineRange[];
  readonly hasSyntaxErrors: boolean;
  /** Much of the file stands outside any definition, as a script's commands and a component's markup do. */
  readonly hasLooseCode: boolean;
}

const PREAMBLES = ['comment', 'line_comment', 'block_comment', 'multiline_comment', 'attribute_item', 'decorator'];
const MAX_SIGNATURE_CHARACTERS = 1000;
const MAX_GAP_CHARACTERS = 10;

/** A file's definitions, calls and imports; null when it has no grammar or takes too long to parse. */
export async function outlineOf(path: string, text: string): Promise<Outline | null> {
  const source = sourceOf(path, text);
  const outline = source ? await readTree(source, (root, isLate) => readOutline(root, source, isLate)) : null;
  if (!outline || !source?.isComponent) return outline;
  const calls = [...outline.calls, ...callsInMarkup(text)].sort((a, b) => a.line - b.line);
  return { ...outline, calls, hasLooseCode: true };
}

export function definitionsByName(definitions: readonly Definition[]): Map<string, Definition[]> {
  const byName = new Map<string, Definition[]>();
  for (const definition of definitions)
    for (const name of definition.names) remember(byName, name, () => []).push(definition);
  return byName;
}

function readOutline(root: Node, source: Source, isLate: () => boolean): Outline | null {
  const { language, grammar, code } = source;
  const { functions, types, values, calls, imports = [], importCalls = [], hasLooseCode = false } = language;
  const preambleTypes = [...PREAMBLES, ...(language.preambles ?? [])];
  const found = { definitions: [] as Definition[], calls: [] as Call[], imports: [] as LineRange[] };
  // Where each run of comments starts, by the line after it. Asking a node for its siblings would take linear time.
  const preambles = new Map<number, number>();
  let functionEnd = 0;
  const wanted = [...functions, ...types, ...values, ...calls, ...imports, ...preambleTypes];
  for (const node of root.descendantsOfType(wanted)) {
    if (isLate()) return null;
    const { type } = node;
    const names = valueNames(node, grammar);
    if (names.length > 0) {
      found.definitions.push({ ...define(node, 'value', source).definition, names });
    } else if (preambleTypes.includes(type)) {
      const lines = type === 'pod' ? podEntry(node, code) : linesOf(node);
      const isInterpreter = node.startIndex === 0 && code.startsWith('#!');
      if (lines && !isInterpreter && startsItsLine(node, code))
        preambles.set(lines.endLine + 1, preambles.get(lines.startLine) ?? lines.startLine);
    } else if (imports.includes(type)) {
      found.imports.push(codeLinesOf(node, language));
    } else if (calls.includes(type)) {
      const name = nameNode(node, grammar);
      if (name && importCalls.includes(name.text)) found.imports.push(linesOf(statementOf(node, language)));
      else if (name)
        found.calls.push(...bareName(name, grammar).map((bare) => ({ name: bare, line: linesOf(name).startLine })));
    } else {
      const kind = kindOf(node, language, node.startIndex < functionEnd);
      if (!kind) continue;
      const { definition, endIndex } = define(node, kind, source);
      if (kind === 'function') functionEnd = Math.max(functionEnd, endIndex);
      found.definitions.push(definition);
    }
  }
  // `const fs = require('fs')` defines nothing that is worth reading.
  const importStarts = new Set(found.imports.map((range) => range.startLine));
  const definitions = found.definitions
    .filter(({ kind, startLine }) => kind !== 'value' || !importStarts.has(startLine))
    .map((definition) => ({ ...definition, startLine: preambles.get(definition.startLine) ?? definition.startLine }));
  return { ...found, definitions, hasSyntaxErrors: root.hasError, hasLooseCode };
}

/** The last entry of a block of Perl's documentation, down to the code under it. A chapter is about the whole file. */
function podEntry({ text, startPosition, endIndex }: Node, code: string): LineRange | null {
  const lines = text.split('\n');
  const at = lines.findLastIndex((line) => /^=(?:head\d|item|method|func)\b/.test(line));
  if (at < 0 || lines[at]?.startsWith('=head1')) return null;
  const gap = /^\s*/.exec(code.slice(endIndex, endIndex + MAX_GAP_CHARACTERS))?.[0] ?? '';
  return { startLine: startPosition.row + at + 1, endLine: startPosition.row + (text + gap).split('\n').length - 1 };
}

function kindOf(node: Node, language: Language, isInFunction: boolean): Definition['kind'] | null {
  const { functions, types, typesNeedBody } = language;
  // The keyword `class` has the same type as a class.
  if (!node.isNamed) return null;
  if (functions.includes(node.type)) return 'function';
  if (types.includes(node.type)) return !typesNeedBody || node.childForFieldName('body') ? 'type' : null;
  if (isInFunction) return null;
  const onlyNamesItsValue = [...functions, ...types].includes(node.lastNamedChild?.type ?? '');
  return onlyNamesItsValue ? null : 'value';
}

function startsItsLine({ startIndex, startPosition }: Node, text: string): boolean {
  return !/\S/.test(text.slice(startIndex - startPosition.column, startIndex));
}

function statementOf(node: Node, language: Language): Node {
  return outermost(bindingOf(node, language) ?? node, language);
}

/** A node's definition, and where its code ends. */
function define(node: Node, kind: Definition['kind'], source: Source): { definition: Definition; endIndex: number } {
  const { language, code } = source;
  const binding = kind === 'value' ? null : bindingOf(node, language);
  const whole = outermost(binding ?? node, language);
  const sequels = sequelsOf(whole, language);
  const { startLine } = linesOf(whole);
  const { endLine } = codeLinesOf(sequels.at(-1) ?? whole, language);
  const body = bodyOf(node, language) ?? sequels[0] ?? (language.sequels ? bodyOf(whole, language) : null);
  const headingEnd = body ? linesOf(body.previousSibling ?? body).endLine : linesOf(node).startLine;
  const signatureEnd = Math.min(body?.startIndex ?? node.endIndex, whole.startIndex + MAX_SIGNATURE_CHARACTERS);
  const definition = {
    names: namesOf(node, kind, binding, source),
    kind,
    startLine,
    endLine,
    heading: { startLine, endLine: Math.min(headingEnd, endLine) },
    signature: code.slice(whole.startIndex, signatureEnd).replace(/\s+/g, ''),
  };
  return { definition, endIndex: Math.max(node.endIndex, body?.endIndex ?? 0) };
}

function namesOf(node: Node, kind: Definition['kind'], binding: Node | null, { language, grammar }: Source): string[] {
  const isConstructor = language.constructors?.includes(node.type);
  const own = kind !== 'function' || hasOwnName(node, grammar) ? node : null;
  const named = isConstructor ? [node.parent?.parent] : [binding, own];
  return [...new Set(named.flatMap((each) => (each ? bareName(nameNode(each, grammar), grammar) : [])))];
}

function bodyOf(node: Node, { bodies }: Language): Node | null {
  return (
    node.childForFieldName('body') ?? (bodies && node.namedChildren.find(({ type }) => bodies.includes(type))) ?? null
  );
}

/** The nodes after a definition that belong to it: at most a getter and a setter. */
function sequelsOf(node: Node, { sequels }: Language): Node[] {
  const found: Node[] = [];
  for (let next = sequels && node.nextNamedSibling; next && found.length < 2; next = next.nextNamedSibling) {
    if (!sequels?.includes(next.type)) break;
    found.push(next);
  }
  return found;
}

/** The variable, assignment or key that a value is given to. */
function bindingOf(node: Node, { values, bindings = [] }: Language): Node | null {
  const { parent } = node;
  return parent && (values.includes(parent.type) || bindings.includes(parent.type)) ? parent : null;
}

function outermost(node: Node, language: Language): Node {
  const { parent } = node;
  if (!parent || !language.wrappers?.includes(parent.type)) return node;
  // A group such as `const ( … )` belongs to none of its members.
  const isGroup = [node.previousNamedSibling, node.nextNamedSibling].some((sibling) => sibling?.type === node.type);
  return isGroup ? node : outermost(parent, language);
}

/** A node's lines, without the comments and blank lines that its grammar has put at its end. */
function codeLinesOf(node: Node, { swallowsComments }: Language): LineRange {
  let last = node;
  while (swallowsComments) {
    const child = last.children.findLast(
      ({ type, startIndex, endIndex }) => endIndex > startIndex && !PREAMBLES.includes(type),
    );
    if (!child) break;
    last = child;
  }
  return last === node ? linesOf(node) : { startLine: linesOf(node).startLine, endLine: linesOf(last).endLine };
}

function linesOf({ startPosition, endPosition }: Node): LineRange {
  // Directives and line comments end at the start of the next line.
  const endsWithBreak = endPosition.column === 0 && endPosition.row > startPosition.row;
  return { startLine: startPosition.row + 1, endLine: endPosition.row + (endsWithBreak ? 0 : 1) };
}
