import type { ChangedFile, FileVersion } from '../core/change.ts';
import { UsageError } from '../core/errors.ts';
import { hasByteOrderMark } from '../core/text.ts';
import { readHunkHeader } from './blob-diff.ts';
import { kindOfMode, statusOf } from './changed-files.ts';

/** Where a hunk lies in the patch and what it comes to, so that limits can be checked before any is loaded. */
interface HunkSpan {
  /** The index of its `@@` line, and of the line after its last. */
  readonly start: number;
  readonly end: number;
  readonly changedLines: number;
  readonly oldBytes: number;
  readonly newBytes: number;
  /** The hunk has no context lines, as from `git diff -U0`. A hunk that is the whole file does not count. */
  readonly lacksContext: boolean;
}

export interface FileDiff extends Omit<ChangedFile, 'hunks'> {
  readonly spans: readonly HunkSpan[];
}

export interface ParsedPatch {
  /** The diffs, in order. A series of mails may name a file more than once. */
  readonly files: readonly FileDiff[];
  /** The subject and body of each `git format-patch` mail. */
  readonly messages: readonly string[];
  /** Whether its names carry prefixes such as `a/`. */
  readonly prefixed: boolean;
  /** The line of the first diff that does not start from what the earlier diff of its file left. */
  readonly seriesBreaksAt: number | null;
}

/** What the lines above a file's hunks say. */
interface FileHeader {
  oldName: string | null;
  newName: string | null;
  prefixed: boolean;
  isBinary: boolean;
  readonly fields: Map<string, string>;
}

const GIT_FIELD =
  /^((?:old|new|deleted file|new file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.*)/;
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"`;
const ESCAPES: Readonly<Record<string, string>> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };
/** The first line of a `git format-patch` mail. */
const MAIL_START = /^From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001$/;
const [LF, CR] = [10, 13];

/** Reads unified diffs, git diffs and mails. Text around the diffs is passed over. */
export function parsePatch(lines: PatchLines): ParsedPatch {
  const files: FileDiff[] = [];
  const messages: string[] = [];
  const lastBlobs = new Map<string, string>();
  let prefixed = false;
  let seriesBreaksAt: number | null = null;
  for (let at = 0; at < lines.length; ) {
    const start = readHeader(lines, at);
    if (!start) {
      if (MAIL_START.test(lines.prefix(at, 120))) messages.push(readMessage(lines, at + 1));
      refuseStrayLine(lines, at++);
      continue;
    }
    const file = describeFile(start.header);
    const [, from = '', to = ''] = /^(\w+)\.\.(\w+)/.exec(start.header.fields.get('index') ?? '') ?? [];
    const last = lastBlobs.get(file.oldPath) ?? '';
    // Git shortens the ids, and not always to the same length.
    if (!last.startsWith(from) && !from.startsWith(last)) seriesBreaksAt ??= at + 1;
    if (file.oldPath !== file.path) lastBlobs.delete(file.oldPath);
    lastBlobs.set(file.path, to);
    const spans: HunkSpan[] = [];
    for (at = start.end; lines.prefix(at, 2) === '@@'; ) {
      const span = measureHunk(lines, at);
      spans.push(span);
      at = span.end;
    }
    if (spans.length === 0 && start.needsHunks) throw damaged(at, 'it is cut off before the first hunk of a file');
    files.push({ ...file, spans });
    prefixed ||= start.header.prefixed;
  }
  if (files.length === 0 && lines.bytes.some((byte) => byte === 0 || byte > 32)) throw notAPatch(lines.bytes);
  return { files, messages, prefixed, seriesBreaksAt };
}

/** Refuses diffs that do not follow from each other, which without the files would fold into invented lines. */
export function refuseBrokenSeries({ seriesBreaksAt }: ParsedPatch): void {
  if (seriesBreaksAt === null) return;
  throw new UsageError(
    `The diff at line ${seriesBreaksAt} of the patch does not follow from the earlier one of its file. Give each commit once and oldest first, as git format-patch does.`,
  );
}

function measureHunk(lines: PatchLines, start: number): HunkSpan {
  const broken = (at: number): UsageError =>
    damaged(at, `the hunk at line ${start + 1} ${at < lines.length ? 'is damaged' : 'is cut off'}`);
  const header = readHunkHeader(lines.prefix(start, 100));
  if (!header) throw broken(start);
  const { oldStart, oldCount, newStart, newCount } = header;
  let [oldLeft, newLeft, oldBytes, newBytes, changedLines, end] = [oldCount, newCount, 0, 0, 0, start + 1];
  for (; oldLeft > 0 || newLeft > 0 || lines.prefix(end, 1) === '\\'; end++) {
    // Editors and mail programs strip the lone space of an empty context line.
    const sign = lines.prefix(end, 1) || ' ';
    if (sign === '\\') continue;
    if (end >= lines.length || !' +-'.includes(sign)) throw broken(end);
    if (sign !== '+') [oldLeft, oldBytes] = [oldLeft - 1, oldBytes + lines.size(end)];
    if (sign !== '-') [newLeft, newBytes] = [newLeft - 1, newBytes + lines.size(end)];
    if (sign !== ' ') changedLines++;
    if (oldLeft < 0 || newLeft < 0) throw broken(end);
  }
  if (/^(?!--\s*$|--- )[-+]/.test(lines.at(end) ?? '')) {
    throw damaged(end, `the hunk at line ${start + 1} has more lines than its header says`);
  }
  const isAtTop = oldStart <= Math.min(oldCount, 1) && newStart <= Math.min(newCount, 1);
  return {
    start,
    end,
    changedLines,
    oldBytes,
    newBytes,
    lacksContext: !isAtTop && changedLines === oldCount + newCount,
  };
}

function readMessage(lines: PatchLines, start: number): string {
  const isPast = (line: string): boolean => /^(---$|diff --git )/.test(line) || MAIL_START.test(line);
  let end = start;
  while (end < lines.length && !isPast(lines.prefix(end, 120))) end++;
  return mailMessage(lines.slice(start, end).join('\n'));
}

function readHeader(lines: PatchLines, start: number): { header: FileHeader; end: number; needsHunks: boolean } | null {
  const first = lines.at(start) ?? '';
  const isGit = first.startsWith('diff --git ');
  const [oldName = null, newName = null] = isGit
    ? gitNames(first)
    : (/^Binary files (.+) and (.+) differ$/.exec(first)?.slice(1) ?? []);
  const header: FileHeader = {
    oldName,
    newName,
    prefixed: hasPrefixes(oldName ?? '', newName ?? ''),
    isBinary: false,
    fields: new Map(),
  };
  let end = isGit ? start + 1 : start;
  for (; isGit && GIT_FIELD.test(lines.at(end) ?? ''); end++) {
    const [, key = '', value = ''] = GIT_FIELD.exec(lines.at(end) ?? '') ?? [];
    header.fields.set(key, unquote(value.trimEnd()));
  }
  const [minus = '', plus = '', next = '@@'] = lines.slice(end, end + 3);
  if (minus.startsWith('--- ') && plus.startsWith('+++ ') && (isGit || next.startsWith('@@'))) {
    [header.oldName, header.newName] = [sideName(minus), sideName(plus)];
    const written = (line: string, absent: string): string => sideName(line.split('\t', 1).join()) ?? absent;
    if (!isGit)
      header.prefixed =
        header.oldName && header.newName
          ? hasPrefixes(header.oldName, header.newName)
          : isLonePrefixed(written(minus, ''), written(plus, ''));
    return { header, end: end + 2, needsHunks: true };
  }
  if (oldName === null) return null;
  header.isBinary = /^(Binary files |GIT binary patch)/.test(minus);
  const needsHunks = !header.isBinary && [...header.fields.keys()].every((key) => key === 'index');
  return { header, end: header.isBinary ? end + 1 : end, needsHunks };
}

/** Whether the names of an added or deleted file have prefixes, where one of them may be `/dev/null`. */
function isLonePrefixed(oldName: string, newName: string): boolean {
  return hasPrefixes(oldName, newName) || oldName.startsWith('a/') || newName.startsWith('b/');
}

function describeFile({ oldName, newName, prefixed, isBinary, fields }: FileHeader): Omit<ChangedFile, 'hunks'> {
  const strip = (name: string | null): string => (name ?? '').replace(prefixed ? /^[^/]+\// : /^\.\//, '');
  const path = fields.get('rename to') ?? fields.get('copy to') ?? strip(newName ?? oldName);
  const version = (...keys: string[]): FileVersion => ({
    mode: keys.map((key) => fields.get(key)).find(Boolean) ?? fields.get('index')?.split(' ')[1] ?? '100644',
    blobId: null,
    size: null,
    bytes: null,
  });
  const sides = {
    path,
    oldPath: fields.get('rename from') ?? fields.get('copy from') ?? path,
    old: oldName === null || fields.has('new file mode') ? null : version('old mode', 'deleted file mode'),
    new: newName === null || fields.has('deleted file mode') ? null : version('new mode', 'new file mode'),
  };
  const kind = kindOfMode((sides.new ?? sides.old)?.mode) ?? (isBinary ? 'binary' : 'text');
  return { ...sides, status: statusOf(sides), kind };
}

/** Refuses a line outside any diff that shows changes which would otherwise go unreviewed without a word. */
function refuseStrayLine(lines: PatchLines, at: number): void {
  const line = lines.at(at) ?? '';
  if (/^diff --(cc|combined) /.test(line)) {
    throw new UsageError(`Line ${at + 1} of the patch starts a merge's combined diff. Use git diff with two commits.`);
  }
  if (/^Content-Transfer-Encoding: *(quoted-printable|base64)\s*$/i.test(line)) {
    throw new UsageError(
      `Line ${at + 1} of the patch says that the mail is encoded. Apply it with git am, and review the branch.`,
    );
  }
  if (/^@@ -\d/.test(line)) throw damaged(at, 'this hunk follows no file name');
}

function damaged(index: number, cause: string): UsageError {
  return new UsageError(`The patch cannot be read at line ${index + 1}: ${cause}. Make it again with git diff.`);
}

function notAPatch(text: Buffer): UsageError {
  if (text.includes('\0')) {
    return new UsageError('The patch is UTF-16 or binary. Save it as UTF-8, for example with git diff --output=FILE.');
  }
  if (text.includes('\r@@ -'))
    return new UsageError('The lines of the patch end in CR alone. Save it with LF or CRLF.');
  if (text.includes('\x1b[')) return new UsageError('The patch has colour codes. Make it with git diff --no-color.');
  return new UsageError('The patch holds no unified diff. Make it with git diff, git format-patch or diff -u.');
}

/** Undoes git's C-style quoting, in which a byte may be written in octal. */
function unquote(name: string): string {
  if (!/^".*"$/.test(name)) return name;
  const bytes = Buffer.from(name.slice(1, -1))
    .toString('latin1')
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(Number.parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
  return Buffer.from(bytes, 'latin1').toString();
}

/** The name on a `---` or `+++` line; null for a side that does not exist, which `diff -N` dates to the epoch. */
function sideName(line: string): string | null {
  const [name = '', date = ''] = line
    .slice(4)
    .replace(/(?<! ) +$/, '')
    .split('\t');
  return name === '/dev/null' || /^(1970-01-01|1969-12-31) \d\d:\d\d:00/.test(date) ? null : unquote(name);
}

/** The two names after `diff --git`. Unquoted names with spaces can be told apart only when they are equally long. */
function gitNames(line: string): [string, string] {
  const names = line.slice('diff --git '.length).trimEnd();
  const match = new RegExp(`^(${QUOTED}|\\S+) (${QUOTED}|\\S+)$`).exec(names);
  const middle = Math.floor(names.length / 2);
  return [unquote(match?.[1] ?? names.slice(0, middle)), unquote(match?.[2] ?? names.slice(middle + 1))];
}

/** Whether the names begin with folders such as `a/` and `b/` that are no part of the path. */
function hasPrefixes(oldName: string, newName: string): boolean {
  const [oldFolder, newFolder] = [oldName, newName].map((name) => /^[^/]+\//.exec(name)?.[0]);
  return oldFolder !== undefined && newFolder !== undefined && oldFolder !== newFolder;
}

/** The subject and body of a mail, given its text from the headers up to the diff. */
function mailMessage(mail: string): string {
  const [headers = '', ...body] = mail.split('\n\n');
  const subject = /^Subject: (.*)/m.exec(headers.replace(/\n[ \t]+/g, ' '))?.[1] ?? '';
  return [decodeMailWords(subject).replace(/^\[[^\]]*PATCH[^\]]*\] */, ''), ...body].join('\n\n').trim();
}

function decodeMailWords(subject: string): string {
  return subject.replace(/\?= =\?UTF-8\?q\?/gi, '').replace(/=\?UTF-8\?q\?(.*?)\?=/gi, (_, word: string) => {
    const bytes = word.replace(/=([0-9A-F]{2})/g, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
    return Buffer.from(bytes, 'latin1').toString();
  });
}

/** A patch's lines, kept as bytes. A string for each would take several times the patch's size. */
export class PatchLines {
  readonly bytes: Buffer;
  readonly length: number;
  readonly #starts: Uint32Array;

  private constructor(bytes: Buffer) {
    const starts = [0];
    for (let at = bytes.indexOf(LF); at >= 0; at = bytes.indexOf(LF, at + 1)) starts.push(at + 1);
    this.bytes = bytes;
    this.length = starts.length - 1;
    this.#starts = Uint32Array.from(starts);
  }

  /** Undoes what an editor does to a saved patch: a byte-order mark, CRLF on every line, a lost final newline. */
  static of(patch: Uint8Array): PatchLines {
    const skipped = hasByteOrderMark(patch) ? 3 : 0;
    const bytes = Buffer.from(patch.buffer, patch.byteOffset + skipped, patch.length - skipped);
    const lines = new PatchLines(bytes.at(-1) === LF ? bytes : Buffer.concat([bytes, Buffer.of(LF)]));
    for (let at = 0; at < lines.length; at++) {
      const isCrlf = lines.bytes[lines.#start(at + 1) - 2] === CR;
      if (isCrlf && /^(diff --git |\+\+\+ )/.test(lines.prefix(at, 11))) return lines.#withoutCarriageReturns();
    }
    return lines;
  }

  /** A line, without its line ending. */
  at(index: number, encoding: BufferEncoding = 'utf8'): string | undefined {
    return index < this.length ? this.bytes.toString(encoding, this.#start(index), this.#end(index)) : undefined;
  }

  /** The first characters of a line, which may be very long. */
  prefix(index: number, length: number): string {
    if (index >= this.length) return '';
    return this.bytes.toString('latin1', this.#start(index), Math.min(this.#start(index) + length, this.#end(index)));
  }

  size(index: number): number {
    return this.#end(index) - this.#start(index);
  }

  slice(start: number, end: number, encoding?: BufferEncoding): string[] {
    return Array.from({ length: Math.min(end, this.length) - start }, (_, at) => this.at(start + at, encoding) ?? '');
  }

  /** The file that these lines add or delete as a whole. */
  content(start: number, end: number): Buffer {
    const file = Buffer.alloc(this.#start(end) - this.#start(start));
    let size = 0;
    for (let at = start; at < end; at++) {
      if (this.prefix(at, 1) === '\\') size = Math.max(size - 1, 0);
      else size += this.bytes.copy(file, size, this.#start(at) + 1, this.#start(at + 1));
    }
    return file.subarray(0, size);
  }

  #start(index: number): number {
    return this.#starts[index] ?? this.bytes.length;
  }

  #end(index: number): number {
    const newline = this.#start(index + 1) - 1;
    return newline > this.#start(index) && this.bytes[newline - 1] === CR ? newline - 1 : newline;
  }

  #withoutCarriageReturns(): PatchLines {
    const unix = Buffer.alloc(this.bytes.length);
    let size = 0;
    for (let at = 0; at < this.length; at++) {
      size += this.bytes.copy(unix, size, this.#start(at), this.#end(at));
      unix[size++] = LF;
    }
    return new PatchLines(unix.subarray(0, size));
  }
}
