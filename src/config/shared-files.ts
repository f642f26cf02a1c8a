import { ServiceError, UsageError } from '../core/errors.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { projectMatcher } from './globs.ts';
import {
  CONFIG_FILES,
  findSettingsFiles,
  nameOf,
  onlyFile,
  operatorsRule,
  parseSettingsFile,
  pathFrom,
  readSettingsFile,
  type SettingsFile,
  toLayer,
} from './repository-file.ts';
import type { Layer } from './resolve.ts';
import type { RepositoryValues } from './schemas.ts';
import type { Settings } from './settings.ts';

/** Opens the default branch of another project on the same forge, for as long as `work` takes. */
export type SharedReader = <T>(project: string, work: (tree: Snapshot) => Promise<T>) => Promise<T>;

type Reference = NonNullable<RepositoryValues['extends']>[number];

const MAX_DEPTH = 5;
const MAX_SHARED_FILES = 20;

/** The failure to fetch a shared file, which already names the file that asked for it. */
class SharedFetchError extends ServiceError {}

/**
 * The layers of a repository's root file and of all that it extends, widest first. A shared file that is allowed but
 * cannot be had is an error: going on without it would send what its `neverSend` closes.
 */
export async function readWithShared(
  root: SettingsFile,
  { locked, allowExtends, project: own }: Pick<Settings, 'locked' | 'allowExtends'> & { project: string | null },
  shared: SharedReader | undefined,
): Promise<Layer[]> {
  const isAllowed = projectMatcher(allowExtends);
  const layers: Layer[] = [];
  const seen = new Set<string>();

  /** `chain` holds the names of the files that led here. */
  async function add(file: SettingsFile, chain: readonly string[]): Promise<void> {
    const name = nameOf(file);
    const id = idOf(name);
    const way = [...chain, name].join(' → ');
    if (chain.map(idOf).includes(id)) throw new UsageError(`extends goes in a circle: ${way}. Remove one of them.`);
    if (seen.has(id)) return;
    if (chain.length > MAX_DEPTH) throw new UsageError(`extends is over ${MAX_DEPTH} files deep: ${way}. Merge some.`);
    if (seen.size > MAX_SHARED_FILES) {
      throw new UsageError(`${root.path} extends over ${MAX_SHARED_FILES} files in all. Merge some.`);
    }
    seen.add(id);
    const { values, notices } = await parseSettingsFile(file, operatorsRule(locked));
    const refused: string[] = [];
    for (const reference of values.extends ?? []) {
      if (reference.project !== null && !isAllowed(reference.project)) refused.push(`${reference.project} (${name})`);
      else await follow(file, reference, (next) => add(next, [...chain, name]));
    }
    const all = [...notices, ...refused.map((detail) => ({ kind: 'extends-not-allowed', detail }) as const)];
    layers.push(await toLayer(file, file === root ? 'repository' : 'shared', { values, notices: all }));
  }

  async function follow(
    from: SettingsFile,
    reference: Reference,
    use: (file: SettingsFile) => Promise<void>,
  ): Promise<void> {
    const project = reference.project ?? from.project;
    const asker = `${nameOf(from)} extends`;
    if (project === undefined) {
      throw new UsageError(`${asker} ${reference.path}, which names no project. Write it as PROJECT:FILE.yml.`);
    }
    const useIn = async (tree: Snapshot): Promise<void> => use(await findShared(from, reference, tree, project));
    if (project.toLowerCase() === from.project?.toLowerCase()) return useIn(from.tree);
    // The project's own default branch can be the source of a pull request, so its files are read beside the root's.
    if (project.toLowerCase() === own?.toLowerCase()) return useIn(root.tree);
    if (!shared) {
      throw new UsageError(`${asker} ${project}, but no forge is known here. Work in a clone that has a remote on it.`);
    }
    await shared(project, useIn).catch((error: unknown) => {
      if (!(error instanceof ServiceError) || error instanceof SharedFetchError) throw error;
      throw new SharedFetchError(`${asker} ${project}, which cannot be read. ${error.message}`);
    });
  }

  await add(root, []);
  return layers;
}

async function findShared(
  from: SettingsFile,
  reference: Reference,
  tree: Snapshot,
  project: string,
): Promise<SettingsFile> {
  const branch = tree === from.tree && from.project === undefined ? 'this branch' : `the default branch of ${project}`;
  const missing = (path: string): UsageError =>
    new UsageError(`${nameOf(from)} extends ${path}, which ${branch} lacks. Check its name.`);
  if (reference.path === null) {
    const file = onlyFile((await findSettingsFiles(tree, [''])).map((found) => ({ ...found, project })));
    if (!file) throw missing(`${project}:${CONFIG_FILES[0]}`);
    return file;
  }
  const path = pathFrom(reference.project === null ? from : { path: '' }, reference.path);
  const bytes = path === null ? undefined : await readSettingsFile(tree, path);
  if (path === null || bytes === undefined) throw missing(`${project}:${path ?? reference.path}`);
  return { tree, project, path, bytes };
}

/** A shared file's name with its project in lower case, which forges do not tell from any other. */
function idOf(name: string): string {
  return name.replace(/^[^:]*:/, (project) => project.toLowerCase());
}
