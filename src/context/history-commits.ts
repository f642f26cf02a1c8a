import type { PastCommit } from '../core/history.ts';
import { shorten, splitLines } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import { subjectOf } from '../git/commit-intent.ts';
import type { Masker } from '../secrets/masker.ts';

const ID_CHARACTERS = 10;
const MAX_SUBJECT_CHARACTERS = 160;
/** A longer line is no prose. It is left out whole, since a secret that is cut in two may not be masked. */
const MAX_LINE_CHARACTERS = 4000;
const MAX_LINES = 200;

/** Lines that name people, or that only a tool reads. */
const TRAILER =
  /^[\s*>-]*(?:[a-z-]+[- ](?:by|off-by)|cc|to|from|authors?|committer|reviewers?|subscribers|thanks(?:-to)?|change-id|git-svn-id)\s*:|^-{3,}$/i;
/** An address, with the capitalised name that may stand before it. */
const ADDRESS =
  /(?:(?:\p{Lu}[\p{L}.'-]{0,30} ){1,4}<|<)?[\w.+[\]-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){0,5}\.[a-z]{2,24}\b>?/gu;
const SOMEONE = '[someone]';

/** A commit as a model reads it: short id, date and subject, then the body, indented. It is masked and names nobody. */
export function describeCommit(commit: PastCommit, maxBodyCharacters: number, masker: Masker): string[] {
  const lines = splitLines(masker.mask(commit.message))
    .slice(0, MAX_LINES)
    .map((line) => (line.length > MAX_LINE_CHARACTERS ? '…' : withoutPeople(line, commit.people)));
  const subject = subjectOf(lines.join('\n'));
  // A squashed pull request brings its description, with the template's hidden comments.
  const body = splitLines(visibleText(lines.slice(1).join('\n')))
    .map((line) => line.trim())
    .filter((line) => line !== '' && line !== subject && !TRAILER.test(line));
  return [
    `commit ${commit.id.slice(0, ID_CHARACTERS)}, ${commit.date}: ${shorten(subject, MAX_SUBJECT_CHARACTERS)}`,
    ...splitLines(shorten(body.join('\n'), maxBodyCharacters)).map((line) => `    ${line}`),
  ];
}

function withoutPeople(line: string, people: readonly string[]): string {
  // A name of one word, such as `root` or `build`, is as often a word of the message.
  const names = people.filter((name) => name.includes(' '));
  return names.reduce((text, name) => text.replaceAll(name, SOMEONE), line.replace(ADDRESS, SOMEONE));
}
