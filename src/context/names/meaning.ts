import { contains } from '../../core/change.ts';
import { shownChanges } from '../excerpts.ts';
import type { FileView } from '../file-view.ts';
import type { DefinitionSite } from '../search.ts';
import type { SourceFile } from '../source-file.ts';
import { hasWord, isComment, wordsIn } from '../words.ts';
import type { Resolver } from './resolver.ts';
import { fitsCall, targetOf, type Use, usesOn } from './uses.ts';

/** What a model most likely means when it asks for a name's definition, going by how the change uses the name. */
export interface Meaning {
  /** The files that the uses lead to. */
  readonly places: readonly string[];
  /** How well a definition fits, on the scale of `WEIGHTS`. */
  scoreOf(site: DefinitionSite): Promise<number>;
}

const WEIGHTS = { ownerIsAsked: 20, isReferredTo: 10, fitsCall: 3, doesTheWork: 0.5 };
const MAX_USES = 20;
const MAX_PLACES = 8;

interface ChangedSide {
  readonly file: SourceFile;
  readonly view: FileView | null;
}

export async function meaningOf(
  query: string,
  name: string,
  changed: readonly ChangedSide[],
  resolver: Resolver,
): Promise<Meaning> {
  const uses = await usesAmong(changed, name);
  const places = await Promise.all(uses.map(({ file, use }) => resolver.placesFor(file, [use])));
  const [asked] = usesOn([query], 1, name);
  const qualifiers = wordsIn(query.slice(0, Math.max(0, query.lastIndexOf(name))));
  return {
    places: [...new Set(places.flatMap((paths) => paths.slice(0, 2)))].slice(0, MAX_PLACES),
    async scoreOf({ file, range }): Promise<number> {
      const outline = await file.outline();
      const definition = outline?.definitions.find((one) => one === range);
      if (!outline || !definition) return 0;
      const target = await targetOf(file, definition, name);
      const referring: Use[] = [];
      for (const { file: user, use } of uses) if (await resolver.refersTo(user, use, target)) referring.push(use);
      // `total()` is how people write a function's name, and says nothing of its arguments.
      const calls = asked?.argumentCount ? [asked] : referring.filter(({ argumentCount }) => argumentCount !== null);
      const forwards = outline.calls.some((call) => call.name === name && contains(definition, call.line));
      const hasBody = definition.endLine > definition.heading.endLine;
      return (
        WEIGHTS.ownerIsAsked * Number(target.owners.some((owner) => qualifiers.includes(owner))) +
        WEIGHTS.isReferredTo * Number(referring.length > 0) +
        WEIGHTS.fitsCall * Number(calls.some((call) => fitsCall(target, call))) +
        WEIGHTS.doesTheWork * Number(hasBody && !forwards)
      );
    },
  };
}

/** The uses on added lines; with none there, those anywhere in the changed files. */
async function usesAmong(
  changed: readonly ChangedSide[],
  name: string,
): Promise<Array<{ file: SourceFile; use: Use }>> {
  const found: Array<{ file: SourceFile; use: Use; isAdded: boolean }> = [];
  for (const { file, view } of changed) {
    const lines = await file.lines();
    const holders = lines.flatMap((text, index) => (hasWord(text, name) && !isComment(text) ? [index + 1] : []));
    const outline = holders.length > 0 ? await file.outline() : null;
    if (!outline) continue;
    const added = new Set(view ? shownChanges(view).map(({ line }) => line.newLine) : []);
    const skipped = [
      ...outline.imports,
      ...outline.definitions.filter(({ names }) => names.includes(name)).map(({ heading }) => heading),
    ];
    const numbers = holders.sort((a, b) => Number(added.has(b)) - Number(added.has(a))).slice(0, MAX_USES);
    for (const line of numbers.filter((number) => !skipped.some((range) => contains(range, number))))
      found.push(...usesOn(lines, line, name).map((use) => ({ file, use, isAdded: added.has(line) })));
  }
  const onAdded = found.filter(({ isAdded }) => isAdded);
  return (onAdded.length > 0 ? onAdded : found).slice(0, MAX_USES);
}
