import type { Node } from 'web-tree-sitter';
import type { LineRange } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import { type Language, languageOf } from './languages.ts';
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
}

/** The fields that lead from a definition or a call to its name, in any grammar. */
const NAME_FIELDS = [
  'name',
  'declarator',
  'left',
  'key',
  'function',
  'constructor',
  'macro',
  'method',
  'property',
  'attribute',
  'field',
  'type',
];
/** Nodes that hold their name without a field. */
const NAME_IS_LAST = /^(reference_declarator|parenthesized_declarator|qualified_name|variable_name|string)$/;
const NAME_IS_FIRST = /^(generic_\w+|const_element|object_creation_expression)$/;
const MAX_NAME_DEPTH = 12;
const NAME = /^[#@$]*([\p{L}_][\p{L}\p{N}_$]*)[?!]?$/u;
const PREAMBLES = ['comment', 'line_comment', 'block_comment', 'attribute_item', 'decorator'];
const MAX_SIGNATURE_CHARACTERS = 1000;

/** A file's definitions, calls and imports; null when it has no grammar or takes too long to parse. */
export async function outlineOf(path: string, text: string): Promise<Outline | null> {
  const language = languageOf(path);
  return language ? readTree(path, text, (root, isLate) => readOutline(root, text, language, isLate)) : null;
}

export function definitionsByName(definitions: readonly Definition[]): Map<string, Definition[]> {
  const byName = new Map<string, Definition[]>();
  for (const definition of definitions)
    for (const name of definition.names) remember(byName, name, () => []).push(definition);
  return byName;
}

function readOutline(root: Node, text: string, language: Language, isLate: () => boolean): Outline | null {
  const { functions, types, values, calls, imports = [], importCalls = [] } = language;
  const found = { definitions: [] as Definition[], calls: [] as Call[], imports: [] as LineRange[] };
  // Where each run of comments starts, by the line after it. Asking a node for its siblings would take linear time.
  const preambles = new Map<number, number>();
  let functionEnd = 0;
  for (const node of root.descendantsOfType([...functions, ...types, ...values, ...calls, ...imports, ...PREAMBLES])) {
    if (isLate()) return null;
    const { type } = node;
    if (PREAMBLES.includes(type)) {
      const { startLine, endLine } = linesOf(node);
      if (startsItsLine(node, text)) preambles.set(endLine + 1, preambles.get(startLine) ?? startLine);
    } else if (imports.includes(type)) {
      found.imports.push(linesOf(node));
    } else if (calls.includes(type)) {
      const name = nameNode(node);
      if (name && importCalls.includes(name.text)) found.imports.push(linesOf(statementOf(node, language)));
      else if (name) found.calls.push(...bareName(name).map((bare) => ({ name: bare, line: linesOf(name).startLine })));
    } else {
      const kind = kindOf(node, language, node.startIndex < functionEnd);
      if (kind === 'function') functionEnd = Math.max(functionEnd, node.endIndex);
      if (kind) found.definitions.push(define(node, kind, text, language));
    }
  }
  // `const fs = require('fs')` defines nothing that is worth reading.
  const importStarts = new Set(found.imports.map((range) => range.startLine));
  const definitions = found.definitions
    .filter(({ kind, startLine }) => kind !== 'value' || !importStarts.has(startLine))
    .map((definition) => ({ ...definition, startLine: preambles.get(definition.startLine) ?? definition.startLine }));
  return { ...found, definitions, hasSyntaxErrors: root.hasError };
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

function define(node: Node, kind: Definition['kind'], text: string, language: Language): Definition {
  const binding = kind === 'value' ? null : bindingOf(node, language);
  const whole = outermost(binding ?? node, language);
  const { startLine, endLine } = linesOf(whole);
  const body = node.childForFieldName('body');
  const headingEnd = body ? linesOf(body.previousSibling ?? body).endLine : linesOf(node).startLine;
  const hasOwnName = kind !== 'function' || ['name', 'declarator'].some((field) => node.childForFieldName(field));
  const named = [binding && nameNode(binding), hasOwnName ? nameNode(node) : null];
  const signatureEnd = Math.min(body?.startIndex ?? node.endIndex, whole.startIndex + MAX_SIGNATURE_CHARACTERS);
  return {
    names: [...new Set(named.flatMap((name) => (name ? bareName(name) : [])))],
    kind,
    startLine,
    endLine,
    heading: { startLine, endLine: headingEnd },
    signature: text.slice(whole.startIndex, signatureEnd).replace(/\s+/g, ''),
  };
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

function nameNode(node: Node): Node | null {
  let current: Node | null = node;
  for (let depth = 0; current && current.namedChildCount > 0; depth += 1) {
    current = depth < MAX_NAME_DEPTH ? towardsName(current) : null;
  }
  return current;
}

function towardsName(node: Node): Node | null {
  for (const field of NAME_FIELDS) {
    const child = node.childForFieldName(field);
    // The result of a call, called in turn, has no name.
    if (child) return field === 'function' && child.type === node.type ? null : child;
  }
  if (NAME_IS_LAST.test(node.type)) return node.lastNamedChild;
  return NAME_IS_FIRST.test(node.type) ? node.firstNamedChild : null;
}

function bareName(node: Node): string[] {
  return NAME.exec(node.text)?.slice(1) ?? [];
}

function linesOf({ startPosition, endPosition }: Node): LineRange {
  // Directives and line comments end at the start of the next line.
  const endsWithBreak = endPosition.column === 0 && endPosition.row > startPosition.row;
  return { startLine: startPosition.row + 1, endLine: endPosition.row + (endsWithBreak ? 0 : 1) };
}
