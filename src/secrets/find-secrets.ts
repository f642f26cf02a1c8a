import { findAssignedSecrets } from './assignments.ts';
import { findCallPasswords } from './calls.ts';
import { findCommandPasswords } from './commands.ts';
import { findColumnPasswords, findFileCredentials } from './credential-files.ts';
import { hasBareValues, type ValueSyntax, valueSyntax } from './file-syntax.ts';
import { findLookalikes, findNearbyStrings } from './guesses.ts';
import { findInlineCredentials } from './inline-credentials.ts';
import { findBracedSecretData } from './nested-values.ts';
import { lineBefore, matchAt, type SecretSpan, shifted } from './scanning.ts';
import { findSqlPasswords } from './sql.ts';
import { findPrivateKeys, findTokens } from './tokens-and-keys.ts';
import { findYamlBlockSecrets } from './yaml-blocks.ts';

/**
 * Runs every detector over a text. Spans may overlap, and none holds a line break. `path` is null for prose and mixed
 * text. What is found in the numbered lines of a prompt is found in every kind of file too, so masking a prompt leaves
 * its masked files alone.
 */
export function findSecrets(text: string, path: string | null): SecretSpan[] {
  if (/^\uFEFF(?!\uFEFF)/.test(text)) return findSecrets(text.slice(1), path).map((span) => shifted(span, 1));
  const syntax = path === null ? 'prose' : valueSyntax(path);
  return [
    ...findTokens(text),
    ...findPrivateKeys(text),
    ...findInlineCredentials(text),
    ...findCommandPasswords(text),
    ...findCallPasswords(text),
    ...findSqlPasswords(text),
    ...findByFormat(text, path ?? '', syntax),
    ...findLookalikes(text, syntax),
    ...findNearbyStrings(text, syntax),
    ...findInEmbeddedFiles(text, syntax),
  ];
}

/** The detectors that depend on the file's format, and so run again on each embedded file. */
function findByFormat(text: string, path: string, syntax: ValueSyntax): SecretSpan[] {
  return [
    ...findAssignedSecrets(text, syntax),
    ...(hasBareValues(syntax) ? findAssignedSecrets(text, 'code') : []),
    ...(syntax === 'yaml' ? findYamlBlockSecrets(text) : []),
    ...findBracedSecretData(text, syntax),
    ...findFileCredentials(text, path),
    ...findColumnPasswords(text, path),
  ];
}

function findInEmbeddedFiles(text: string, syntax: ValueSyntax): SecretSpan[] {
  return embeddedFiles(text, syntax).flatMap((file) => {
    const outerOffset = outerOffsets(text, file);
    const spans = findByFormat(file.text, file.path, valueSyntax(file.path));
    // A diff's signs also stand between the lines of a call or a command.
    const more = file.hasSigns
      ? [findCommandPasswords, findCallPasswords, findSqlPasswords, findInlineCredentials]
      : [];
    return [...spans, ...more.flatMap((find) => find(file.text))]
      .sort((a, b) => a.start - b.start)
      .map((span) => {
        const start = outerOffset(span.start);
        return { ...span, start, end: start + span.end - span.start };
      });
  });
}

/** A file's text inside another text. `path` may be made up, to stand for its format. */
interface EmbeddedFile {
  readonly path: string;
  readonly text: string;
  /** Where `text` starts in the outer text. */
  readonly offset: number;
  /** The outer text has a diff's sign before each line of `text`. */
  readonly hasSigns: boolean;
}

const MAX_LINE_LENGTH = 200;
const FENCE = /^[ \t]{0,20}(?<end>```|~~~)[`~]{0,10} ?(?<label>[\w.+-]{0,30}).{0,200}\r?\n/gm;
const HEREDOC = /<<-? ?["']?(?<end>[A-Z_]{2,20})["']?.{0,200}\r?\n/g;
const WRITTEN_TO = /(?:>|\btee(?: -a)? ) ?["']?([^\s"'<>|]+)/;
const DIFF_HEADER = /^\+\+\+ (?<path>\S{1,300}).{0,100}\r?\n/gm;
const EXTENSIONS: Readonly<Record<string, string>> = {
  dotenv: 'env',
  shell: 'sh',
  console: 'sh',
  docker: 'dockerfile',
  hcl: 'tf',
};
/**
 * A line of a settings file: a key with a colon or a tight `=`, an item, a section or a comment. Code has spaces around
 * `=`, or ends in punctuation.
 */
const SETTINGS_LINE = /^\s*(?:$|[#[]|- |(?:export )?[\w.-]+(?::\s|:$|=))/;

/** The code blocks and diffs of prose, and the here-documents of scripts. */
function embeddedFiles(text: string, syntax: ValueSyntax): EmbeddedFile[] {
  if (syntax === 'shell' || syntax === 'yaml') return blocks(text, HEREDOC);
  return syntax === 'prose' ? [...blocks(text, FENCE), ...diffs(text)] : [];
}

function blocks(text: string, opening: RegExp): EmbeddedFile[] {
  const files: EmbeddedFile[] = [];
  for (let match = matchAt(opening, text, 0); match; ) {
    const { end = '', label } = match.groups ?? {};
    const offset = match.index + match[0].length;
    const closing = matchAt(new RegExp(`^[ \\t]{0,60}${end}.*`, 'gm'), text, offset);
    const body = text.slice(offset, closing?.index);
    const line = lineBefore(text, match.index, MAX_LINE_LENGTH) + match[0];
    const path = label === undefined ? WRITTEN_TO.exec(line)?.[1] : label && `a.${EXTENSIONS[label] ?? label}`;
    if (/^(?:diff|patch)$/.test(label ?? '')) files.push(withoutSigns(body, offset));
    else files.push({ path: path && path !== 'a.text' ? path : guessPath(body), text: body, offset, hasSigns: false });
    match = closing && matchAt(opening, text, closing.index + closing[0].length);
  }
  return files;
}

function diffs(text: string): EmbeddedFile[] {
  const headers = [...text.matchAll(DIFF_HEADER)];
  return headers.map((header, index) => {
    const offset = header.index + header[0].length;
    return withoutSigns(text.slice(offset, headers[index + 1]?.index), offset, header.groups?.path);
  });
}

function withoutSigns(diff: string, offset: number, path?: string): EmbeddedFile {
  const text = diff.replace(/^@@.*/gm, (header) => ' '.repeat(header.length)).replace(/(?<![^\n])[^\n]/g, '');
  return { path: path ?? guessPath(text), text, offset, hasSigns: true };
}

function guessPath(text: string): string {
  const lines = text.split(/\r?\n/);
  if (lines.some((line) => /^\[[\w. -]+\]$/.test(line))) return 'a.ini';
  if (!lines.every((line) => SETTINGS_LINE.test(line) && !/[,;({]$/.test(line))) return 'a.txt';
  return /^[ \t-]*[\w.-]+:\s/m.test(text) ? 'a.yaml' : 'a.env';
}

/** Turns offsets in an embedded file, asked for in rising order, into offsets in the outer text. */
function outerOffsets(outer: string, { offset, hasSigns }: EmbeddedFile): (index: number) => number {
  let [inner, at] = [0, offset];
  const isSign = (): boolean => hasSigns && outer[at - 1] === '\n' && outer[at] !== '\n';
  return (index) => {
    for (; inner < index || isSign(); at++) if (!isSign()) inner++;
    return at;
  };
}
