import { posix } from 'node:path';
import { groupBy, remember, sumBy } from '../core/collections.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { decodeText, splitLines } from '../core/text.ts';
import { foldersAbove } from '../git/names.ts';
import type { ReportedPlace, Whereabouts } from './sarif-paths.ts';

/** A path that ends like more files than this says too little to go and read them all. */
const MAX_NAMESAKES = 100;
const MAX_QUOTES_A_FILE = 20;
const INSTALLED_PACKAGE = /(?:^|\/)(?:node_modules|site-packages)\//;

export interface Repository {
  readonly paths: readonly string[];
  /** Only a patch is at hand, so `paths` are just the changed files. */
  readonly isPartial: boolean;
  readonly read: Snapshot['read'];
  isChanged(path: string): boolean;
}

/** That a reported path means `file`, because the linter's folder `from` is the repository's folder `to`. */
interface Guess {
  readonly file: string;
  readonly from: string;
  readonly to: string;
  /** How well the file holds the code that the results quote; null if that was not tried. */
  readonly fit: number | null;
}

/** How many of the report's paths lie in each folder. */
type PathsInFolder = ReadonlyMap<string, number>;

/** What speaks for one pair of folders. */
interface Support {
  /** How many of the report's paths it leads to a file. */
  votes: number;
  isQuoted: boolean;
}

/**
 * The files that each reported path may mean: one when that is certain, several when it is ambiguous. A linter runs
 * in one folder, so the pair of folders that explains most of its paths holds for all of them.
 */
export async function matchFiles(
  places: readonly ReportedPlace[],
  repository: Repository,
  where: Whereabouts,
): Promise<Map<string, string[]>> {
  const byPath = new Map(groupBy(places, ({ path }) => path).map((group) => [group[0].path, group]));
  const paths = [...byPath.keys()];
  const held = new Map<string, number>();
  for (const folder of paths.flatMap(foldersOf)) held.set(folder, (held.get(folder) ?? 0) + 1);
  const guesses = await weighByQuotes(guessAll(paths, held, repository, where), byPath, repository);
  const votesFor = credibleVotes(guesses, held, where);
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

/** Every file that ends as the path does. Letter case counts only where both spellings exist, as it may be Windows'. */
function guessAll(
  paths: readonly string[],
  held: PathsInFolder,
  { paths: files, isPartial }: Repository,
  { checkout }: Whereabouts,
): Map<string, Guess[]> {
  const names = new Set(paths.map((path) => fold(posix.basename(path))));
  const byEnding = new Map<string, string[]>();
  for (const file of files.filter((candidate) => names.has(fold(posix.basename(candidate))))) {
    for (const to of foldersAbove(file)) remember(byEnding, fold(file.slice(to.length)), () => []).push(file);
  }
  const atRoot = new Map(files.map((file) => [fold(file), file]));

  function guessesFor(path: string): Guess[] {
    const found = new Map<string, Guess>();
    for (const from of checkout && path.startsWith(checkout) ? [checkout] : foldersOf(path)) {
      if (INSTALLED_PACKAGE.test(from) && from !== checkout) break;
      const ending = path.slice(from.length);
      const all = byEnding.get(fold(ending)) ?? [];
      // Only a folder that holds all the paths can be where a subfolder was mounted.
      const isWorthTrying = from === '' || (all.length <= MAX_NAMESAKES && held.get(from) === held.get(startOf(from)));
      const alike = isWorthTrying ? all : [atRoot.get(fold(ending)) ?? []].flat();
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
  { read, isChanged }: Repository,
): Promise<Map<string, Guess[]>> {
  const quotesOf = (path: string): ReportedPlace[] =>
    (places.get(path) ?? []).filter(({ region }) => region.snippet?.text?.trim()).slice(0, MAX_QUOTES_A_FILE);
  const atStake = [...guesses].filter(
    ([path, own]) =>
      own.length <= MAX_NAMESAKES && own.some(({ file }) => isChanged(file)) && quotesOf(path).length > 0,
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

/** A quote on another line counts for less: a CI job lints a merge, in which lines have moved. */
function fitOf(quotes: readonly ReportedPlace[], bytes: Uint8Array | undefined): number | null {
  if (!bytes) return null;
  const text = decodeText(bytes);
  const lines = splitLines(text);
  return sumBy(quotes, ({ region }) => {
    const code = region.snippet?.text?.trim().split('\n', 1)[0]?.trim() ?? '';
    return Number(text.includes(code)) + Number(lines[(region.startLine ?? 0) - 1]?.includes(code) ?? false);
  });
}

/** The votes for a guess's pair of folders, or 0 where a namesake of a file that git lacks could have cast them. */
function credibleVotes(
  guesses: ReadonlyMap<string, Guess[]>,
  held: PathsInFolder,
  where: Whereabouts,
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
    const [all, inside] = [held.get(startOf(from)) ?? 0, held.get(from) ?? 0];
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
  { workingFolder, reportFolder }: Whereabouts,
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

/** The path is relative to some folder of the repository. */
function isRelative({ from }: Guess): boolean {
  return from !== '/' && from === startOf(from);
}

/** The path is relative to the repository's root, or absolute in some checkout of it. */
function isAsWritten({ from, to }: Guess): boolean {
  return to === '' && (from === '' || from.startsWith('/'));
}

/** `/`, a run of `../`, or nothing. Paths that start differently say nothing about each other. */
function startOf(path: string): string {
  return /^(?:\/|(?:\.\.\/)*)/.exec(path)?.[0] ?? '';
}

function foldersOf(path: string): string[] {
  return foldersAbove(path).filter((folder) => folder.length >= startOf(path).length);
}

function fold(path: string): string {
  return path.normalize().toLowerCase();
}
