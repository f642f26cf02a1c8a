import { isUtf8 } from 'node:buffer';
import type { ChangedFile, FileVersion } from '../core/change.ts';
import { decodeText } from '../core/text.ts';
import { statusOf } from './changed-files.ts';
import type { TreeEntry } from './object-store.ts';
import type { TreeChange } from './tree-changes.ts';

/** How git-crypt, age and `openssl enc` begin. */
const BINARY_START = /^(\0GITCRYPT\0|age-encryption\.org\/v1\n|Salted__)/;
/** How transcrypt, Ansible Vault, Strongbox, and armoured age and OpenPGP begin. */
const ARMOURED_START =
  /^(U2FsdGVkX1|\$ANSIBLE_VAULT;[\w.;-]+\r?\n|# STRONGBOX ENCRYPTED RESOURCE.*\r?\n|-----BEGIN (AGE ENCRYPTED FILE|PGP MESSAGE)-----\r?\n((Version|Comment): .*\r?\n)*)/;
const ARMOURED_END = /-----END (AGE ENCRYPTED FILE|PGP MESSAGE)-----\s*$/;
const START_BYTES = 400;
/** Sops encrypts values only, and ends the file with an encrypted checksum. */
const SOPS_CHECKSUM = /mac"?\s?[:=]\s?"?ENC\[AES256_GCM,/;

/** Every file that `isCiphertext` or `isSops` accepts holds one of these. */
export const CIPHERTEXT_MARKS = [
  'GITCRYPT',
  'age-encryption.org/',
  'Salted__',
  'U2FsdGVkX1',
  '$ANSIBLE_VAULT;',
  '# STRONGBOX',
  '-BEGIN AGE',
  '-BEGIN PGP MESSAGE',
  'ENC[AES256_GCM,',
];

/** Whether the whole file is the output of a well-known encrypting tool. A header on top of code does not count. */
export function isCiphertext(bytes: Uint8Array | null | undefined): boolean {
  if (!bytes) return false;
  const start = decodeText(bytes.subarray(0, START_BYTES));
  if (BINARY_START.test(start)) return !isUtf8(bytes);
  const header = ARMOURED_START.exec(start)?.[0];
  if (header === undefined) return false;
  return !/[^A-Za-z0-9+/=\r\n]/.test(decodeText(bytes).slice(header.length).replace(ARMOURED_END, ''));
}

/** Whether `other` is not encrypted although `stored` is, as after `ansible-vault decrypt` or `sops -d -i`. */
export function isDecrypted(stored: Uint8Array | null | undefined, other: Uint8Array | null | undefined): boolean {
  if (!stored || !other) return false;
  return isCiphertext(stored) ? !isCiphertext(other) : isSops(stored) && !isSops(other);
}

export function isSops(bytes: Uint8Array): boolean {
  const buffer = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  return buffer.includes('ENC[AES256_GCM,') && SOPS_CHECKSUM.test(buffer.toString('latin1'));
}

/** The file with nothing left of its content. */
export function asEncrypted(file: ChangedFile | TreeChange): ChangedFile {
  const bare = (side: FileVersion | TreeEntry | null): FileVersion | null =>
    side && { mode: side.mode, blobId: 'blobId' in side ? side.blobId : null, size: null, bytes: null };
  const { path, oldPath } = file;
  return {
    path,
    oldPath,
    status: statusOf(file),
    kind: 'encrypted',
    old: bare(file.old),
    new: bare(file.new),
    hunks: [],
  };
}

/** Marks the files that are ciphertext: it tells a model nothing, and the report should say why they were not read. */
export function markCiphertext(files: readonly ChangedFile[]): ChangedFile[] {
  return files.map((file) => (isCiphertext((file.new ?? file.old)?.bytes) ? asEncrypted(file) : file));
}
