import { groupBy } from '../core/collections.ts';
import { UsageError } from '../core/errors.ts';
import { isVendoredPath } from '../core/path-kinds.ts';
import type { Notice } from '../core/report.ts';
import { decodeFile } from '../core/text.ts';
import { beneath, pathMatcher } from './globs.ts';
import {
  folderOf,
  type KeyRule,
  onlyFile,
  operatorsRule,
  type ParsedFile,
  parseSettingsFile,
  type SettingsFile,
  toLayer,
} from './repository-file.ts';
import { LAYER_KEYS, type Layer } from './resolve.ts';
import { KNOWN_KEYS, type RepositoryValues } from './schemas.ts';

// The settings files beneath a repository's root. A mistake in one costs that folder its settings and stops no review,
// since such a file may be another team's, a dependency's or a test's.

const FIXTURES = /(?:^|\/)(?:(?:__)?fixtures?(?:__)?|test-?data|test[-_]fixtures|third[-_]party)\//i;
/** The key, also as `never_send`, `nevesend` or `neverSent`. */
const NAMES_NEVER_SEND = /^[^#\n]*(?:never[-_ ]?send|\bnev\w{0,3}[-_ ]?s\w{2,4}\W*:)/im;

type Files = readonly [SettingsFile, ...SettingsFile[]];

/** A layer for each folder that has one of these files. */
export function folderLayers(files: readonly SettingsFile[], locked: readonly string[]): Promise<Layer[]> {
  return Promise.all(groupBy(files, ({ path }) => folderOf(path)).map((own) => folderLayer(own, locked)));
}

/** Layers with only what limits a model's reading, for folders that the change leaves alone. */
export async function guardLayers(files: readonly SettingsFile[], locked: readonly string[]): Promise<Layer[]> {
  const guards = files.filter(mayGuard);
  return (await folderLayers(guards, locked)).map(({ values: { neverSend, context }, notices = [], ...layer }) => ({
    ...layer,
    values: { ...(neverSend && { neverSend }), ...(context && { context }) },
    notices: notices.filter(
      ({ kind, detail }) => kind === 'folder-closed' || kind === 'settings-invalid' || detail.startsWith('neverSend '),
    ),
  }));
}

async function folderLayer(files: Files, locked: readonly string[]): Promise<Layer> {
  const [file] = files;
  const folder = folderOf(file.path);
  const isThirdParty = isVendoredPath(file.path) || FIXTURES.test(file.path);
  try {
    onlyFile(files);
    const parsed = await parseSettingsFile(file, folderRule(locked));
    const { values, notices } = isThirdParty ? onlyNeverSend(file, parsed) : parsed;
    return await toLayer(file, 'folder', { values: folder === '' ? values : fromRoot(folder, values), notices });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    // What the file meant to close is unknown, so all that it could have closed is.
    const closes = !locked.includes('neverSend') && files.some(mayClose);
    const notices: Notice[] = [{ kind: isThirdParty ? 'settings-third-party' : 'settings-invalid', detail: file.path }];
    return {
      source: 'folder',
      file: file.path,
      folder,
      values: closes ? { neverSend: [beneath(folder, '**')] } : {},
      notices: closes ? [...notices, { kind: 'folder-closed', detail: folder }] : notices,
      ...((closes || !isThirdParty) && { mistake: error.message }),
    };
  }
}

function folderRule(locked: readonly string[]): KeyRule {
  const operators = operatorsRule(locked);
  return (key) =>
    operators(key) ?? (KNOWN_KEYS.includes(key) && !LAYER_KEYS[key]?.byFolder ? 'setting-root-only' : null);
}

/** Nobody here wrote a dependency's instructions or a fixture's rules, while closing a path is always safe. */
function onlyNeverSend({ path }: SettingsFile, { values: { neverSend, ...others }, notices }: ParsedFile): ParsedFile {
  const hasMore = Object.keys(others).length + notices.length > 0;
  return {
    values: neverSend ? { neverSend } : {},
    notices: hasMore ? [{ kind: 'settings-third-party', detail: path }] : [],
  };
}

/** A folder's values, with each pattern written from the root. */
function fromRoot(folder: string, values: RepositoryValues): RepositoryValues {
  const rooted = (patterns: readonly string[]): string[] => {
    const globs = patterns.map((pattern) => beneath(folder, pattern));
    // Building a matcher refuses a pattern now that would otherwise stop the review.
    pathMatcher(globs);
    return globs;
  };
  const withPaths = <Entry extends { readonly paths: readonly string[] }>(entry: Entry): Entry => ({
    ...entry,
    paths: rooted(entry.paths),
  });
  const { ignore, neverSend, encodings, instructions, rules } = values;
  // People also write a folder's paths from the root. Both readings are closed.
  const fromTop = neverSend?.flatMap((pattern) => {
    const path = pattern.replace(/^\.?\//, '');
    return path.startsWith(folder) ? `/${path.slice(folder.length)}` : [];
  });
  return {
    ...values,
    ...(ignore && { ignore: rooted(ignore) }),
    ...(neverSend && { neverSend: rooted([...neverSend, ...(fromTop ?? [])]) }),
    ...(encodings && { encodings: encodings.map(withPaths) }),
    ...(instructions && { instructions: instructions.map(withPaths) }),
    ...(rules && { rules: rules.map(withPaths) }),
  };
}

function mayGuard(file: SettingsFile): boolean {
  return mayClose(file) || /\bcontext\b/.test(textOf(file));
}

/** A file that cannot be read, such as a symbolic link to another folder's, may close anything. */
function mayClose(file: SettingsFile): boolean {
  return file.bytes === null || NAMES_NEVER_SEND.test(textOf(file));
}

/** The text to search for a key in. UTF-16 without its mark has a NUL beside each letter. */
function textOf({ bytes }: SettingsFile): string {
  return bytes ? decodeFile(bytes, 'utf-8').replaceAll('\0', '') : '';
}
