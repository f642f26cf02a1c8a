import { splitLines } from '../core/text.ts';
import { visibleProse } from '../core/visible-text.ts';
import { parseCommand, saysWontFix } from './commands.ts';

// What has no thread can only be meant by its title.

/** A finding or a note, as people can name it. */
export interface Nameable {
  readonly id: string;
  /** As `asShown` gives it. */
  readonly title: string;
  readonly path: string;
  readonly isNote: boolean;
  readonly hasThread: boolean;
  readonly isOpen: boolean;
}

/** A title as it is compared. People copy it from the page, which shows none of its Markdown. */
export function asShown(text: string): string {
  return text.toLowerCase().replace(/[`*\\\u2060]/g, '');
}

/** The finding or the note that a text names by its title, as people must for one that lives in the summary. */
export function namedIn(text: string, all: readonly Nameable[]): Nameable | null {
  const shown = asShown(text);
  const mentioned = all.filter(({ title }) => shown.includes(title));
  const named = mentioned.filter(
    ({ title }) => !mentioned.some((other) => other.title !== title && other.title.includes(title)),
  );
  // Quoting the whole summary names them all, and so none.
  if (new Set(named.map(({ title }) => title)).size !== 1) return null;
  const unthreaded = named.filter(({ hasThread }) => !hasThread);
  const open = unthreaded.filter(({ isOpen }) => isOpen);
  const inFile = open.filter(({ path }) => text.includes(path));
  const [meant] = [unthreaded, open, inFile].find(({ length }) => length === 1) ?? [];
  return meant ?? null;
}

/** What a comment declines by name: one finding or note, or several with a command each. */
export function declinedIn(body: string, all: readonly Nameable[]): Nameable[] {
  if (!saysWontFix(body)) return [];
  const commands = splitLines(visibleProse(body)).filter((line) => parseCommand(line) && saysWontFix(line));
  const byLine = [...new Set(commands.flatMap((line) => namedIn(line, all) ?? []))];
  return byLine.length > 1 ? byLine : [namedIn(body, all) ?? []].flat();
}
