import { closest, distance } from 'fastest-levenshtein';
import { type Document, isMap, isNode, isScalar, LineCounter, parseDocument, type YAMLError } from 'yaml';
import type * as z from 'zod';
import { errorMessage, UsageError } from '../core/errors.ts';
import { decodeText } from '../core/text.ts';
import { KNOWN_KEYS } from './schemas.ts';
import { PROJECT_CAPS } from './settings.ts';

/** Reads a YAML settings file as plain data. Every error names the file, the line and the cause. */
export function parseConfigFile<Config>(name: string, bytes: Uint8Array, schema: z.ZodType<Config>): Config {
  const lineCounter = new LineCounter();
  const fail = (offset: number, cause: string): UsageError =>
    new UsageError(`${name}:${lineCounter.linePos(offset).line || 1}: ${cause}`);
  if (bytes.includes(0)) throw fail(0, 'the file is not UTF-8; it may be UTF-16. Save it as UTF-8.');

  const source = decodeText(bytes).replace(/\r(?!\n)/g, '\n');
  const document = parseDocument(source, { lineCounter, prettyErrors: false, merge: true });
  const problem = document.errors[0] ?? document.warnings[0];
  // Code fences and no-break spaces come with settings that are copied from a chat or a web page.
  const pasted = /^(?:```|(?:\w+:| *-| *- (?:paths|text):)?\u00a0)/m.exec(source);
  if (pasted) {
    throw fail(pasted.index, pasted[0] === '```' ? 'remove the ``` lines.' : 'replace no-break spaces with spaces.');
  }
  if (problem) throw fail(problem.pos[0], describeYamlError(problem));
  if (source.includes('\uFFFD'))
    throw fail(source.indexOf('\uFFFD'), 'this line is not UTF-8. Save the file as UTF-8.');
  if (document.contents !== null && !isMap(document.contents) && document.contents.toJSON() !== null) {
    throw fail(document.contents.range[0], 'expected settings such as "language: en", one to a line.');
  }

  let data: unknown;
  try {
    data = document.toJS({ reviver: dropEmpty }) ?? {};
  } catch (error) {
    if (!errorMessage(error).startsWith('Unresolved alias'))
      throw fail(0, 'its aliases repeat too much. Write them out.');
    const unquotedGlob = source.search(/(?<=(?:[-:[,] *))\*/);
    throw fail(Math.max(0, unquotedGlob), `${errorMessage(error)}. Put quotes round a value that starts with *.`);
  }
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  // A misspelt key also shows as a missing one, and the spelling is the better clue.
  const [issue] = parsed.error.issues.toSorted((a, b) => Number(isUnknownKey(b)) - Number(isUnknownKey(a)));
  if (issue === undefined) throw fail(0, parsed.error.message);
  if (!isUnknownKey(issue)) throw fail(offsetOf(document, issue.path), `${issue.path.join('.')} ${issue.message}.`);
  const key = issue.keys[0] ?? '';
  const isInProjects = issue.path.length === 2 && issue.path[0] === 'projects';
  const advice =
    issue.path.length > 0 && !isInProjects
      ? `${issue.path.join('.')} ${issue.message}.`
      : unknownKeyAdvice(key, isInProjects);
  throw fail(offsetOf(document, [...issue.path, key]), `"${key}" is not a setting here. ${advice}`);
}

function isUnknownKey(issue: z.core.$ZodIssue): issue is z.core.$ZodIssueUnrecognizedKeys {
  return issue.code === 'unrecognized_keys';
}

/** Drops empty values, so that `ignore:` with nothing after it means the same as no `ignore` at all. */
function dropEmpty(_key: unknown, value: unknown): unknown {
  if (Array.isArray(value)) return value.filter((item) => item !== undefined);
  return value === null || value === '' ? undefined : value;
}

function describeYamlError(error: YAMLError): string {
  const message = error.message.split('\n')[0];
  if (error.code === 'TAG_RESOLVE_FAILED') return `${message}. Put quotes round a value that starts with !.`;
  if (error.code === 'MULTIPLE_DOCS') return 'a second "---" starts another document. Keep all settings in one.';
  return `not valid YAML: ${message}.`;
}

function unknownKeyAdvice(key: string, isInProjects: boolean): string {
  if (key === 'extends') return "Only a repository's file can extend another.";
  if (key in PROJECT_CAPS) return 'Put it in an entry of projects, or give serve its flag for all projects.';
  if (KNOWN_KEYS.includes(key)) return 'It cannot vary by project: move it out of projects.';
  if (isInProjects && /[/*]/.test(key)) return `Start each entry with a dash, as in - match: ${JSON.stringify(key)}.`;
  const simplified = KNOWN_KEYS.map((known) => known.toLowerCase());
  const typed = key.toLowerCase().replace(/[-_ ]/g, '');
  const nearest = closest(typed, simplified);
  return distance(typed, nearest) <= 3
    ? `Did you mean "${KNOWN_KEYS[simplified.indexOf(nearest)]}"?`
    : 'See docs/configuration.md for the keys.';
}

/** The offset of the key at `path`, or of its nearest parent if the file lacks it. */
function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  if (path.length === 0) return 0;
  const parent = document.getIn(path.slice(0, -1), true);
  const node = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && String(key.value) === path.at(-1))?.key
    : document.getIn(path, true);
  return (isNode(node) ? node.range?.[0] : undefined) ?? offsetOf(document, path.slice(0, -1));
}
