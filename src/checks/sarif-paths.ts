import { existsSync } from 'node:fs';
import { dirname, join, posix, resolve } from 'node:path';
import { unescape as percentDecode } from 'node:querystring';
import { groupBy, remember, sumBy } from '../core/collections.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { decodeText, splitLines } from '../core/text.ts';
import { foldersAbove } from '../git/names.ts';
import type { SarifArtifactLocation, SarifRegion, SarifResult, SarifRun } from './sarif-log.ts';

/** A place as the linter saw it: the path is absolute, or relative to a folder that the report seldom names. */
interface ReportedPlace {
  readonly path: string;
  readonly region: SarifRegion;
}

/** What is known about where the linter ran. Every folder ends with a slash, but for the empty one. */
interface LinterFolders {
  /** The checkout that we run in. */
  readonly checkout: string | null;
  /** The working folder that the report names, from the root of that checkout if it lies there. */
  readonly workingFolder: string;
  /** Where the report lies in its checkout; empty if it is in none. */
  readonly reportFolder: string;
}

export interface RepositoryFiles {
  readonly paths: readonly string[];
  /** Whether only a patch is at hand, so that `paths` are just the changed files. */
  readonly isPartial: boolean;
  readonly read: Snapshot['read'];
  isChanged(path: string): boolean;
}

/** A guess that a reported path means `file`, because the linter's folder `from` is the repository's folder `to`. */
interface Guess {
  readonly file: string;
  readonly from: string;
  readonly to: string;
  /** How well the file holds the code that the results quote; null if that was not tried. */
  readonly fit: number | null;
}

/** How many of the report's paths lie in each folder. */
type PathsInFolder = ReadonlyMap<string, number>;

/** The evidence for one pair of folders. */
interface Support {
  /** How many of the report's paths it leads to a file. */
  votes: number;
  isQuoted: boolean;
}

const MAX_BASE_DEPTH = 10;

/** The most files with one ending that are tried for a path. A path that fits more says too little. */
const MAX_SIMILAR_PATHS = 100;
const MAX_QUOTES_A_FILE = 20;
const INSTALLED_PACKAGE = /(?:^|\/)(?:node_modules|site-packages)\//;

/**
 * The files that each reported path may mean: one when that is certain, several when it is ambiguous. A linter runs
 * in one folder, so the pair of folders that explains most of its paths holds for all of them.
 */
export async function matchFiles(
  places: readonly ReportedPlace[],
  repository: RepositoryFiles,
  where: LinterFolders,
): Promise<Map<string, string[]>> {
  const byPath = new Map(groupBy(places, ({ path }) => path).map((group) => [group[0].path, group]));
  const paths = [...byPath.keys()];
  const pathsIn = new Map<string, number>();
  for (const folder of paths.flatMap(foldersOf)) pathsIn.set(folder, (pathsIn.get(folder) ?? 0) + 1);
  const guesses = await weighByQuotes(guessAll(paths, pathsIn, repository, where), byPath, repository);
  const votesFor = credibleVotes(guesses, pathsIn, where);
  const mostVotes = new Map<string, number>();
  for (const guess of [...guesses.values()].flat()) {
    mostVotes.set(guess.from, Math.max(mostVotes.get(guess.from) ?? 0, votesFor(guess)));
  }
  return new Map(
    [...guesses].map(([path, own]) => {
      const needed = Math.max(1, ...foldersOf(path).map((folder) => mostVotes.get(folder) ?? 0));
      const leading = own.filter((guess) => votesFor(guess) >= needed);
      // In a report that was merged from several folders, only its own quotes can place a path of the smaller ones.
      const left = leading.length > 0 ? leading : own.filter((guess) => isRelative(guess) && guess.fit);
      return [path, breakTie(path, left, where).map(({ file }) => file)];
    }),
  );
}

export function placesOf(result: SarifResult, run: SarifRun): ReportedPlace[] {
  const physical = (result.locations ?? []).flatMap(({ physicalLocation }) => physicalLocation ?? []);
  return (physical.length > 0 ? physical : [{}]).flatMap(({ artifactLocation, region }) => {
    const named = artifactLocation ?? result.analysisTarget;
    const location = named?.uri ? named : run.artifacts?.[named?.index ?? -1]?.location;
    return location?.uri ? [{ path: locationPath(location, run), region: region ?? {} }] : [];
  });
}

/** The paths of a run's artifacts. Some linters list every file that they read, clean ones too. */
export function artifactPaths(run: SarifRun): string[] {
  return (run.artifacts ?? []).flatMap(({ location }) => (location?.uri ? [locationPath(location, run)] : []));
}

export function linterFolders(run: SarifRun, report: string, cwd: string): LinterFolders {
  const root = checkoutAround(cwd);
  const checkout = root && asFolder(root);
  const working = run.invocations?.[0]?.workingDirectory;
  const workingFolder = working ? asFolder(locationPath(working, run)) : '';
  const reportFolder = dirname(resolve(cwd, report));
  const reportCheckout = checkoutAround(reportFolder) ?? reportFolder;
  return {
    checkout,
    workingFolder:
      checkout && workingFolder.startsWith(checkout) ? workingFolder.slice(checkout.length) : workingFolder,
    reportFolder: asFolder(reportFolder).slice(asFolder(reportCheckout).length),
  };
}

/** Every file that ends as the path does. Letter case counts only where both spellings exist, as it may be Windows'. */
function guessAll(
  paths: readonly string[],
  pathsIn: PathsInFolder,
  { paths: files, isPartial }: RepositoryFiles,
  { checkout }: LinterFolders,
): Map<string, Guess[]> {
  const names = new Set(paths.map((path) => foldCase(posix.basename(path))));
  const byEnding = new Map<string, string[]>();
  for (const file of files.filter((candidate) => names.has(foldCase(posix.basename(candidate))))) {
    for (const to of foldersAbove(file)) remember(byEnding, foldCase(file.slice(to.length)), () => []).push(file);
  }
  const atRoot = new Map(files.map((file) => [foldCase(file), file]));

  function guessesFor(path: string): Guess[] {
    const found = new Map<string, Guess>();
    for (const from of checkout && path.startsWith(checkout) ? [checkout] : foldersOf(path)) {
      if (INSTALLED_PACKAGE.test(from) && from !== checkout) break;
      const ending = path.slice(from.length);
      const all = byEnding.get(foldCase(ending)) ?? [];
      // Only a folder that holds all the paths can be where a subfolder was mounted.
      const isWorthTrying =
        from === '' || (all.length <= MAX_SIMILAR_PATHS && pathsIn.get(from) === pathsIn.get(startOf(from)));
      const alike = isWorthTrying ? all : [atRoot.get(foldCase(ending)) ?? []].flat();
      const exact = new Set(alike.map((file) => file.normalize()));
      for (const file of alike) {
        const to = file
          .split('/')
          .slice(0, -ending.split('/').length)
          .map((name) => `${name}/`)
          .join('');
        const isOtherCase = file.normalize() !== to + ending && exact.has(to + ending);
        if (isOtherCase || found.has(file) || (from === checkout && to !== '')) continue;
        found.set(file, { file, from, to, fit: null });
      }
    }
    // A file that we cannot see might fit better than any that needs another folder.
    return [...found.values()].filter((guess) => !isPartial || isAsWritten(guess));
  }
  return new Map(paths.map((path) => [path, guessesFor(path)]));
}

/** Drops the guesses that the quoted code speaks against. Files are read only where the change is at stake. */
async function weighByQuotes(
  guesses: ReadonlyMap<string, Guess[]>,
  places: ReadonlyMap<string, readonly ReportedPlace[]>,
  { read, isChanged }: RepositoryFiles,
): Promise<Map<string, Guess[]>> {
  const quotesOf = (path: string): ReportedPlace[] =>
    (places.get(path) ?? []).filter(({ region }) => region.snippet?.text?.trim()).slice(0, MAX_QUOTES_A_FILE);
  const atStake = [...guesses].filter(
    ([path, own]) =>
      own.length <= MAX_SIMILAR_PATHS && own.some(({ file }) => isChanged(file)) && quotesOf(path).length > 0,
  );
  const contents = await read([...new Set(atStake.flatMap(([, own]) => own.map(({ file }) => file)))]);
  const weighed = new Map(guesses);
  for (const [path, own] of atStake) {
    const tried = own.map((guess) => ({ ...guess, fit: fitOf(quotesOf(path), contents.get(guess.file)) }));
    // A scanner may redact what it quotes, so a path that needs no other folder stands while no file does better.
    const isAnyQuoted = tried.some((guess) => guess.fit && (isRelative(guess) || isAsWritten(guess)));
    weighed.set(
      path,
      tried.filter((guess) => guess.fit !== 0 || (!isAnyQuoted && isAsWritten(guess))),
    );
  }
  return weighed;
}

/**
 * How well a file holds the quotes. One on another line still counts, since a CI job lints a merge, where lines move.
 */
function fitOf(quotes: readonly ReportedPlace[], bytes: Uint8Array | undefined): number | null {
  if (!bytes) return null;
  const text = decodeText(bytes);
  const lines = splitLines(text);
  return sumBy(quotes, ({ region }) => {
    const code = region.snippet?.text?.trim().split('\n', 1)[0]?.trim() ?? '';
    return Number(text.includes(code)) + Number(lines[(region.startLine ?? 0) - 1]?.includes(code) ?? false);
  });
}

/** The votes for a guess's pair of folders, or 0 where an untracked file of the same name could explain them. */
function credibleVotes(
  guesses: ReadonlyMap<string, Guess[]>,
  pathsIn: PathsInFolder,
  where: LinterFolders,
): (guess: Guess) => number {
  const supports = new Map<string, Support>();
  const supportOf = ({ from, to }: Guess): Support =>
    remember(supports, `${from}\0${to}`, () => ({ votes: 0, isQuoted: false }));
  for (const guess of [...guesses.values()].flat()) {
    const support = supportOf(guess);
    support.votes += 1;
    support.isQuoted ||= Boolean(guess.fit);
  }
  function isCredible(guess: Guess, { votes, isQuoted }: Support): boolean {
    const { from, to } = guess;
    const [all, inside] = [pathsIn.get(startOf(from)) ?? 0, pathsIn.get(from) ?? 0];
    if (isRelative(guess)) return to === '' || isQuoted || votes * 2 >= all || where.reportFolder.startsWith(to);
    if (isAsWritten(guess)) return from === where.checkout || inside * 2 > all;
    // What is left: a subfolder mounted in a container, such as `/src/`, or a run from above the checkout.
    const isMount = /^\/[^/]+\/$/.test(from);
    return inside === all && votes * 2 > all && (isQuoted || votes > 1 || isMount);
  }
  return (guess) => (isCredible(guess, supportOf(guess)) ? supportOf(guess).votes : 0);
}

function breakTie(
  path: string,
  tied: readonly Guess[],
  { workingFolder, reportFolder }: LinterFolders,
): readonly Guess[] {
  const bestFit = tied.reduce((best, { fit }) => Math.max(best, fit ?? 0), 0);
  const left = tied.filter(({ fit }) => fit === null || fit === bestFit);
  const clues: Array<(guess: Guess) => boolean> = [
    (guess) => isRelative(guess) && guess.to !== '' && posix.join('/', workingFolder, path).endsWith(`/${guess.file}`),
    ...foldersAbove(reportFolder)
      .reverse()
      .map((folder) => (guess: Guess) => isRelative(guess) && guess.file === posix.join(folder, path)),
  ];
  const isOneCheckout = left.every((guess) => isAsWritten(guess) && guess.from !== '/');
  const chosen = clues.map((clue) => left.filter(clue)).find((fitting) => fitting.length > 0);
  // Guesses come with the longest shared ending first, and that is the least likely to be chance.
  return chosen ?? (isOneCheckout ? left.slice(0, 1) : left);
}

function checkoutAround(folder: string): string | null {
  if (existsSync(join(folder, '.git'))) return folder;
  return dirname(folder) === folder ? null : checkoutAround(dirname(folder));
}

function locationPath({ uri, uriBaseId }: SarifArtifactLocation, run: SarifRun, depth = 0): string {
  const path = plainPath(percentDecode((uri ?? '').trim().replace(/^file:(?:\/\/[^/:]*(?=\/))?/i, '')));
  const base = uriBaseId && depth < MAX_BASE_DEPTH ? run.originalUriBaseIds?.[uriBaseId] : undefined;
  return base && !path.startsWith('/') ? posix.join(locationPath(base, run, depth + 1), path) : path;
}

function asFolder(path: string): string {
  return posix.join(plainPath(path), '/');
}

/** A path with forward slashes, and `C:` as a folder at the root. */
function plainPath(path: string): string {
  const slashed = path.replaceAll('\\', '/').replace(/^\/*([a-z]):/i, (_, drive: string) => `/${drive.toUpperCase()}:`);
  return posix.normalize(slashed).normalize();
}

/** Whether the path is relative to some folder of the repository. */
function isRelative({ from }: Guess): boolean {
  return from !== '/' && from === startOf(from);
}

/** Whether the path is relative to the repository's root, or absolute in some checkout of it. */
function isAsWritten({ from, to }: Guess): boolean {
  return to === '' && (from === '' || from.startsWith('/'));
}

/** How a path starts: `/`, a run of `../`, or nothing. Paths that start differently say nothing about each other. */
function startOf(path: string): string {
  return /^(?:\/|(?:\.\.\/)*)/.exec(path)?.[0] ?? '';
}

function foldersOf(path: string): string[] {
  return foldersAbove(path).filter((folder) => folder.length >= startOf(path).length);
}

function foldCase(path: string): string {
  return path.normalize().toLowerCase();
}
