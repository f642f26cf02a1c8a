import { isDeepStrictEqual } from 'node:util';
import { type Document, isMap, isNode, isSeq, parseAllDocuments } from 'yaml';

/** A CI file with our job added, and what to tell the user about it. */
export interface Addition {
  /** The new text, or null when the file is in a form that cannot safely be added to. */
  readonly text: string | null;
  readonly notes: readonly string[];
}

/** The pipeline in a file: GitLab's `spec:` header is a document before it. Tags such as `!reference` only warn. */
function pipelineOf(text: string): Document.Parsed | undefined {
  return parseAllDocuments(text, { uniqueKeys: false, merge: true, logLevel: 'silent' }).at(-1);
}

/** The pipeline's data, or undefined when the text is not valid YAML. */
export function readYaml(text: string): unknown {
  const document = pipelineOf(text);
  try {
    return document?.errors.length ? undefined : (document?.toJS({ maxAliasCount: -1 }) ?? {});
  } catch {
    return undefined;
  }
}

export function valueAt(data: unknown, ...path: readonly string[]): unknown {
  return path.reduce((value, key) => (isObject(value) ? value[key] : undefined), data);
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

/**
 * Adds block YAML to the end of the map or list at `path`, making the keys that are missing. It only inserts text,
 * so every byte of the file stays. Null unless the result means exactly the old content and the addition.
 */
export function addUnder(text: string, path: readonly string[], addition: string): string | null {
  const before = readYaml(text);
  const key = path.at(-1);
  if (before === undefined) return null;
  if (key !== undefined && valueAt(before, ...path) === undefined) {
    return addUnder(text, path.slice(0, -1), `${/^[\w-]+$/.test(key) ? key : `'${key}'`}:\n${indent(addition, 2)}`);
  }
  const node = pipelineOf(text)?.getIn(path, true);
  const isBlock = (isMap(node) || isSeq(node)) && !node.flow;
  const [start = 0, end = text.length] = isNode(node) && isBlock ? (node.range ?? []) : [];
  const column = text.slice(0, start).replace(/^\uFEFF|[\s\S]*\n/g, '').length;
  // A collection's range may take in the indentation of the line after it.
  const head = key === undefined ? text : text.slice(0, end).replace(/(?<=\n) +$/, '');
  const gap = (head === '' || head.endsWith('\n') ? '' : '\n') + (key === undefined && head !== '' ? '\n' : '');
  const inserted = (gap + indent(addition, column)).replaceAll('\n', text.includes('\r\n') ? '\r\n' : '\n');
  const result = head + inserted + text.slice(head.length);
  return isDeepStrictEqual(readYaml(result), withAddition(before, path, readYaml(addition))) ? result : null;
}

function withAddition(data: unknown, [key, ...rest]: readonly string[], addition: unknown): unknown {
  if (!isObject(data) || !isObject(addition)) return null;
  if (key !== undefined) return { ...data, [key]: withAddition(data[key], rest, addition) };
  return Array.isArray(data) ? data.concat(addition) : { ...addition, ...data };
}

function indent(text: string, columns: number): string {
  return text.replace(/^(?=.)/gm, ' '.repeat(columns));
}
