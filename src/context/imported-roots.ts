import { posix } from 'node:path';
import { ancestry } from '../git/names.ts';
import type { GuardedTree } from './codebase.ts';
import { formatPath } from './numbered-lines.ts';
import type { SourceFile } from './source-file.ts';
import { textOf } from './words.ts';

const MAX_NAMED_ROOTS = 20;

export async function importStatements(files: readonly SourceFile[]): Promise<string[]> {
  const statements = await Promise.all(
    files.map(async (file) => {
      const lines = await file.lines();
      return ((await file.outline())?.imports ?? []).map((range) => textOf(lines, range));
    }),
  );
  return statements.flat();
}

/** The roots whose package any of these import statements names. */
export function importedRoots(roots: readonly GuardedTree[], statements: readonly string[]): GuardedTree[] {
  const modules = new Set(statements.flatMap(modulesNamed));
  return roots.filter((root) => modules.has(normalise(packageName(root))));
}

/** Like `importedRoots`, and also the imported packages inside a root that holds many, each as a tree of its own. */
export async function importedPackages(
  roots: readonly GuardedTree[],
  statements: readonly string[],
): Promise<GuardedTree[]> {
  const modules = new Set(statements.flatMap(modulesNamed));
  const packages = roots
    .filter((root) => holdsManyPackages(root) && modules.size > 0)
    .map(async (root) => {
      const places = new Set((await root.paths()).flatMap(ancestry));
      const named = [...places].filter((place) =>
        modules.has(normalise(place.slice(root.mount.length + 1).replace(/\.py$/, ''))),
      );
      // `github.com/acme/std` rather than all of `github.com`.
      const deepest = named.filter((place) => !named.some((other) => other.startsWith(`${place}/`)));
      return deepest.map(
        (under): GuardedTree => ({ ...root, mount: under, search: (query) => root.search({ ...query, under }) }),
      );
    });
  return [...importedRoots(roots, statements), ...(await Promise.all(packages)).flat()];
}

/** Lists the roots for a prompt. Of the installed packages, only those that the change imports are named. */
export function describeRoots(roots: readonly GuardedTree[], statements: readonly string[]): string {
  const ofKind = (kind: GuardedTree['kind']): GuardedTree[] => roots.filter((root) => root.kind === kind);
  const groups = {
    'Linked repositories': ofKind('link'),
    Submodules: ofKind('submodule'),
    'Folders of installed packages': roots.filter(holdsManyPackages),
    'Installed packages that the changed files import': importedRoots(ofKind('dependency'), statements),
  };
  return Object.entries(groups)
    .filter(([, members]) => members.length > 0)
    .map(([title, members]) => {
      const mounts = members.slice(0, MAX_NAMED_ROOTS).map(({ mount }) => formatPath(`${mount}/`));
      const more = members.length - mounts.length;
      return `${title}: ${mounts.join(', ')}${more > 0 ? ` and ${more} more` : ''}`;
    })
    .join('\n');
}

function holdsManyPackages({ kind, mount }: GuardedTree): boolean {
  return kind === 'dependency' && /(^|\/)(vendor|site-packages)$/.test(mount);
}

function packageName({ kind, mount }: GuardedTree): string {
  if (kind === 'link') return mount.slice(1);
  if (kind === 'submodule') return posix.basename(mount);
  return mount.replace(/^(.*\/)?node_modules\//, '');
}

/** The modules that an import may name: `@acme/std/text` may be the package `@acme/std`, or a link `acme` or `std`. */
function modulesNamed(statement: string): string[] {
  const paths = statement.replaceAll('\\', '/').match(/[\w@][\w@./-]*/g) ?? [];
  return paths
    .flatMap((path) => [
      ...path.split('/').map((_, index, parts) => parts.slice(0, index + 1).join('/')),
      ...path.split(/[@./]/),
    ])
    .map(normalise);
}

function normalise(name: string): string {
  return name.toLowerCase().replaceAll('_', '-');
}
