import { posix } from 'node:path';
import type { FileView } from '../../context/file-view.ts';
import { type Hunk, hunkRange, type LineRange, overlaps } from '../../core/change.ts';
import { remember } from '../../core/collections.ts';
import type { Finding } from '../../core/finding.ts';
import { type Changes, editedLines } from './changes.ts';

/**
 * How relevant a changed hunk is to a finding. `own`: it is at the finding's lines or in the same function. `related`: it
 * is in a file that the finding names, or it names, or is inside, a function that the finding calls or sits in.
 */
type Relevance = 'own' | 'related' | 'none';

export interface WeighedHunk {
  readonly view: FileView;
  readonly hunk: Hunk;
  readonly relevance: Relevance;
}

/** What the rules need to know of a hunk, whatever the finding. */
interface HunkFacts {
  readonly places: readonly LineRange[];
  /** The names on its edited lines, and on all of its lines. */
  readonly editedNames: ReadonlySet<string>;
  readonly allNames: ReadonlySet<string>;
  /** The functions that its edits are in. */
  readonly inside: readonly string[];
}

/** Lets a hundred notes share one reading of a large push. */
export type KnownHunks = Map<Hunk, HunkFacts>;

const NEIGHBOURING_LINES = 2;
const NAME = /[\p{L}_$][\p{L}\p{N}_$]{2,}/gu;
const CALLED = /([\p{L}_$][\p{L}\p{N}_$]*)\s*(?:=\s*(?:async\s*)?)?\(/gu;
const DECLARED = /^\s*(?:def|sub)\s+([\w$]+)/;
const COMPOUND = /\p{Ll}\p{Lu}|[\p{L}\p{N}]_\p{L}/u;
/** Words that are followed by a bracket, or quoted in a comment, in any code. */
const EVERYWHERE = new Set(
  `if for while switch catch return function func async await typeof with elif except foreach using match super this self
  new not and null nil none true false undefined const let var len str int print log push append map filter get set
  length size string number error require import`.split(/\s+/),
);

/** The changed hunks, the most relevant first. `finding` has today's place, and `lines` are those of its file. */
export function weighChanges(
  finding: Finding,
  lines: readonly string[],
  changes: Changes,
  known: KnownHunks = new Map(),
): WeighedHunk[] {
  const enclosing = enclosingFunction(lines, finding.startLine);
  const reach = {
    startLine: Math.min(enclosing?.startLine ?? Number.POSITIVE_INFINITY, finding.startLine - NEIGHBOURING_LINES),
    endLine: Math.max(enclosing?.endLine ?? 0, finding.endLine + NEIGHBOURING_LINES),
  };
  const { defined, functions } = namesIn(finding);
  const mentioned = [...defined, ...(enclosing ? [enclosing.name] : [])];

  const relevanceOf = ({ file, newLines }: FileView, hunk: Hunk): Relevance => {
    const { places, editedNames, allNames, inside } = remember(known, hunk, () => factsOf(hunk, newLines ?? []));
    const isOwnFile = file.path === finding.path;
    if (isOwnFile && (finding.side === 'old' || places.some((place) => overlaps(place, reach)))) return 'own';
    if (!isOwnFile && finding.body.includes(posix.basename(file.path))) return 'related';
    if (finding.alsoAt.some((other) => other.path === file.path && overlaps(other, hunkRange(hunk, 'new'))))
      return 'related';
    if (mentioned.some((name) => editedNames.has(name))) return 'related';
    if (inside.some((name) => functions.has(name))) return 'related';
    // A guard put right before a call of the finding's function.
    const callsIt = !isOwnFile && allNames.has(enclosing?.name ?? '');
    // What meets a ticket's requirement can be anywhere.
    return callsIt || finding.rule?.ticketUrl ? 'related' : 'none';
  };
  const weighed = changes.views.flatMap((view) =>
    view.file.hunks.map((hunk) => ({ view, hunk, relevance: relevanceOf(view, hunk) })),
  );
  return ['own', 'related', 'none'].flatMap((relevance) => weighed.filter((each) => each.relevance === relevance));
}

function factsOf(hunk: Hunk, newLines: readonly string[]): HunkFacts {
  const namesOn = (lines: Hunk['lines']): Set<string> => new Set(lines.flatMap(({ text }) => text.match(NAME) ?? []));
  const places = editedPlaces(hunk);
  return {
    places,
    editedNames: namesOn(editedLines([hunk])),
    allNames: namesOn(hunk.lines),
    inside: places.map(({ endLine }) => enclosingFunction(newLines, endLine)?.name ?? ''),
  };
}

/** The first line of each run of edits, and its last, in today's numbers. */
function editedPlaces(hunk: Hunk): LineRange[] {
  const places: Array<{ startLine: number; endLine: number }> = [];
  let next = hunkRange(hunk, 'new').startLine;
  let run: (typeof places)[number] | null = null;
  for (const { kind, newLine } of hunk.lines) {
    if (kind === 'context') run = null;
    else if (run) run.endLine = newLine ?? run.endLine;
    else {
      run = { startLine: next, endLine: next };
      places.push(run);
    }
    if (newLine !== null) next = newLine + 1;
  }
  return places;
}

/** The names in a finding. `defined` are so particular that an edit which mentions one is about the same thing. */
function namesIn({ quote, title, body }: Finding): { defined: string[]; functions: Set<string> } {
  const isParticular = (name: string): boolean => !EVERYWHERE.has(name.toLowerCase());
  const spans = `${title}\n${body}`.match(/`[^`\n]+`/g)?.join(' ') ?? '';
  const called = [...`${quote}\n${spans}`.matchAll(CALLED)].flatMap(([, name]) => name ?? []).filter(isParticular);
  const discussed = spans.match(NAME)?.filter(isParticular) ?? [];
  const constants = quote.match(NAME)?.filter((name) => /^[\p{Lu}\d_]+$/u.test(name)) ?? [];
  return {
    defined: [...discussed.filter((name) => COMPOUND.test(name)), ...constants],
    functions: new Set([...called, ...discussed]),
  };
}

/** The function round a line, found by indentation, which needs no grammar: the nearest less indented declaration. */
function enclosingFunction(lines: readonly string[], line: number): (LineRange & { name: string }) | null {
  const indentOf = (text: string): number => text.search(/\S/);
  let indent = Number.POSITIVE_INFINITY;
  for (let index = Math.min(line, lines.length) - 1; index >= 0; index--) {
    const text = lines[index] ?? '';
    const own = indentOf(text);
    if (own < 0 || own >= indent || /^\s*[{})]/.test(text)) continue;
    indent = own;
    const next = lines.slice(index + 1, index + 4).find((each) => /[^\s{]/.test(each)) ?? '';
    const name = DECLARED.exec(text)?.[1] ?? declaredName(text);
    if (!name || (own > 0 && indentOf(next) <= own)) continue;
    const length = lines.slice(index + 1).findIndex((each) => /^\s*[^\s{)]/.test(each) && indentOf(each) <= own);
    return { name, startLine: index + 1, endLine: length < 0 ? lines.length : index + 1 + length };
  }
  return null;
}

function declaredName(text: string): string | undefined {
  if (/^\s*(else\b|if\b|for\b|foreach\b|while\b|switch\b|elif\b|with\b|return\b)/.test(text)) return undefined;
  return [...text.matchAll(CALLED)]
    .flatMap(([, name]) => name ?? [])
    .find((name) => !/^(func|function|async)$/.test(name));
}
