import { GROUP_KINDS, type Guide, type GuideGroup } from '../core/guide.ts';
import type { FileReport } from '../core/report.ts';
import { messagesFor } from '../i18n/messages.ts';
import { spellingsOf } from './candidates.ts';
import type { FileSelection } from './select-files.ts';
import type { ReviewSession } from './session.ts';

const NOT_WRITTEN: ReadonlyArray<FileReport['reason']> = ['generated', 'vendored', 'lock-file', 'minified'];

/** The changed files that nobody on the team wrote. */
export function generatedPaths({ rest }: FileSelection): Set<string> {
  return new Set(rest.filter(({ reason }) => NOT_WRITTEN.includes(reason)).map(({ path }) => path));
}

/**
 * Holds a guide, new or stored, against today's change: a path that is no changed file is dropped, and every changed
 * file ends up in exactly one group.
 */
export function arrangeGuide({ change, context, settings }: ReviewSession, files: FileSelection, draft: Guide): Guide {
  const words = messagesFor(settings.language);
  const generated = generatedPaths(files);
  const all = change.files.map(({ path }) => path);
  // A model has not seen a closed file, so it cannot say what changes in it.
  const sendable = change.files.filter(context.maySend);
  const byName = new Map([
    ...sendable.map(({ oldPath, path }) => [oldPath, path] as const),
    ...sendable.map(({ path }) => [path, path] as const),
  ]);
  const fileNamed = (name: string): string | undefined =>
    spellingsOf(name).flatMap((spelling) => byName.get(spelling) ?? [])[0];

  const unplaced = new Set(sendable.map(({ path }) => path).filter((path) => !generated.has(path)));
  const take = (paths: readonly (string | undefined)[]): string[] =>
    paths.flatMap((path) => (path !== undefined && unplaced.delete(path) ? path : []));
  // A file that is named twice is read with care rather than passed over.
  const drafts = (['main', 'mechanical'] as const).flatMap((kind) => draft.groups.filter((it) => it.kind === kind));
  const groups = drafts.map((group) => ({ ...group, paths: take(group.paths.map(fileNamed)) }));
  const folders = drafts.flatMap(({ paths }, index) =>
    paths.filter((name) => !fileNamed(name)).map((name) => ({ folder: folderNamed(name), group: groups[index] })),
  );
  for (const { folder, group } of folders.sort((a, b) => b.folder.length - a.folder.length)) {
    group?.paths.push(...take([...unplaced].filter((path) => path.startsWith(folder))));
  }

  const placed = new Set(groups.flatMap(({ paths }) => paths));
  const other = all.filter((path) => !placed.has(path) && !generated.has(path));
  const ours: Array<Omit<GuideGroup, 'summary'>> = [
    { kind: 'other', title: words.guide.other, paths: other },
    { kind: 'generated', title: words.guide.generated, paths: all.filter((path) => generated.has(path)) },
    { kind: 'already-in-target', title: words.fileReason['already-in-target'], paths: change.alreadyInTarget ?? [] },
  ];
  return {
    groups: [...groups, ...ours.map((group) => ({ ...group, summary: '' }))]
      .filter(({ paths }) => paths.length > 0)
      .sort((a, b) => GROUP_KINDS.indexOf(a.kind) - GROUP_KINDS.indexOf(b.kind)),
    decisions: draft.decisions.flatMap(({ text, path: name }) => {
      const path = fileNamed(name);
      return path !== undefined && text !== '' ? { text, path } : [];
    }),
  };
}

/** A folder as a model may write it: `src`, `./src/` or `src/**`. */
function folderNamed(name: string): string {
  return `${name
    .trim()
    .replace(/^\.?\//, '')
    .replace(/[/*]+$/, '')}/`;
}
