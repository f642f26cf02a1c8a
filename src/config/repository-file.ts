import { posix } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../core/errors.ts';
import type { Notice } from '../core/report.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { documentText } from './documents.ts';
import type { EntryOrigin } from './repository-settings.ts';
import type { Layer } from './resolve.ts';
import { MAX_CONFIG_KIB, OPERATOR_ONLY_KEYS, type RepositoryValues, repositoryFile } from './schemas.ts';
import type { RulesDocument } from './settings.ts';

// One settings file that a team writes: a repository's, a folder's or a shared one.

export const CONFIG_FILES = ['.secondlook.yml', '.secondlook.yaml'];
const MAX_BYTES = MAX_CONFIG_KIB * 1024;

export interface SettingsFile {
  /** The repository that holds the file. */
  readonly tree: Snapshot;
  /** That repository's project, if it is not the one under review. */
  readonly project?: string;
  readonly path: string;
  /** Null if it cannot be read. */
  readonly bytes: Uint8Array | null;
}

/** A file's values, without the keys that it may not set. */
export interface ParsedFile {
  readonly values: RepositoryValues;
  readonly notices: readonly Notice[];
}

/** Says why a file may not set a key, or null if it may. */
export type KeyRule = (key: string) => Notice['kind'] | null;

/** Whether a path is a settings file, in any folder. Letter case is ignored, as it is on Windows and macOS. */
export function isConfigFile(path: string): boolean {
  return CONFIG_FILES.includes(posix.basename(path).toLowerCase());
}

/** The folder of a path: empty for the root, else with a final slash. */
export function folderOf(path: string): string {
  return path.slice(0, path.lastIndexOf('/') + 1);
}

export function nameOf({ project, path }: Pick<SettingsFile, 'project' | 'path'>): string {
  return project === undefined ? path : `${project}:${path}`;
}

/** The path that `file` means by `given`; null if it leads out of the repository. A leading slash means the root. */
export function pathFrom(file: Pick<SettingsFile, 'path'>, given: string): string | null {
  const written = given.replaceAll('\\', '/');
  const path = posix.join(written.startsWith('/') ? '.' : folderOf(file.path), written);
  return path.split('/')[0] === '..' ? null : path;
}

/** The settings files in these folders, sorted by path. */
export async function findSettingsFiles(tree: Snapshot, folders: readonly string[]): Promise<SettingsFile[]> {
  const found = folders.length === 0 ? [] : await tree.readIn(folders, isConfigFile, MAX_BYTES);
  return [...found].map(([path, bytes]) => ({ tree, path, bytes })).sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** A settings file's bytes: undefined if it is missing, and null if it cannot be read. */
export async function readSettingsFile(tree: Snapshot, path: string): Promise<Uint8Array | null | undefined> {
  return (await tree.readIn([folderOf(path)], (name) => name === posix.basename(path), MAX_BYTES)).get(path);
}

/** The only one of a folder's settings files. */
export function onlyFile([file, other]: readonly SettingsFile[]): SettingsFile | undefined {
  if (!file || !other) return file;
  throw new UsageError(`Both ${nameOf(file)} and ${nameOf(other)} hold settings. Merge them into one file.`);
}

export function operatorsRule(locked: readonly string[]): KeyRule {
  return (key) => {
    if (OPERATOR_ONLY_KEYS.includes(key)) return 'setting-operator-only';
    return locked.includes(key) ? 'setting-locked' : null;
  };
}

/** Parses a file. A key that it may not set is left unread, so that the review goes on whatever its value. */
export async function parseSettingsFile(file: SettingsFile, objectionTo: KeyRule): Promise<ParsedFile> {
  const name = nameOf(file);
  if (!file.bytes) {
    throw new UsageError(`${name} is a link, a folder or over ${MAX_CONFIG_KIB} KiB. Make it a smaller, plain file.`);
  }
  const notices: Notice[] = [];
  const withoutForbidden = (data: object): object => {
    const kept = Object.entries(data).filter(([key]) => {
      const kind = objectionTo(key);
      if (kind) notices.push({ kind, detail: `${key} (${name})` });
      return kind === null;
    });
    return Object.fromEntries(kept);
  };
  const { parseConfigFile } = await import('./file.ts');
  const values = parseConfigFile(name, file.bytes, z.preprocess(withoutForbidden, repositoryFile()));
  // All layers' patterns form one list, in which a `!pattern` would reopen what another file has closed.
  const closed = values.neverSend?.filter((pattern) => !pattern.startsWith('!'));
  if (closed?.length !== values.neverSend?.length) notices.push({ kind: 'never-send-negated', detail: name });
  return { values: closed ? { ...values, neverSend: closed } : values, notices };
}

/** Makes a layer of a parsed file: its Markdown files are read, and what a finding can cite names its origin. */
export async function toLayer(
  file: SettingsFile,
  source: NonNullable<EntryOrigin['owner']>,
  parsed: ParsedFile,
): Promise<Layer> {
  const { extends: _, guidelines, lessons, instructions, rules, ...plain } = parsed.values;
  const notices = [...parsed.notices];
  const origin = { file: nameOf(file), owner: source };
  const scope = source === 'folder' ? { folder: folderOf(file.path) } : {};

  const paths = [...(guidelines ?? []), ...(lessons ?? [])].flatMap((given) => pathFrom(file, given) ?? []);
  // Unlike settings, these go to a model, so a file that git ignores or encrypts is not read.
  const found = paths.length > 0 ? await file.tree.read(paths) : null;
  const documentAt = (given: string): RulesDocument[] => {
    const path = pathFrom(file, given);
    const name = nameOf({ project: file.project, path: path ?? given });
    const bytes = path === null ? undefined : found?.get(path);
    const text = bytes && bytes.length <= MAX_BYTES ? documentText(bytes) : null;
    if (text === null) notices.push({ kind: 'guideline-unreadable', detail: name });
    return text === null ? [] : [{ name, owner: source, text, ...scope }];
  };
  const values = {
    ...plain,
    ...(instructions && { instructions: instructions.map((entry) => ({ ...entry, ...origin })) }),
    ...(rules && { rules: rules.map((entry) => ({ ...entry, ...origin })) }),
    ...(guidelines && { guidelines: guidelines.flatMap(documentAt) }),
    ...(lessons && { lessons: lessons.flatMap(documentAt) }),
  };
  return { source, file: origin.file, ...scope, values, notices };
}
