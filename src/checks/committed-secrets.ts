import { type ChangedFile, changedLines } from '../core/change.ts';
import { isDocumentPath, isTestPath, isVendoredPath } from '../core/path-kinds.ts';
import { messagesFor } from '../i18n/messages.ts';
import { valueSyntax } from '../secrets/file-syntax.ts';
import { keyStrength, namesPassword } from '../secrets/key-names.ts';
import { lineBefore, type SecretSpan } from '../secrets/scanning.ts';
import { decodeBase64, isFamiliar, looksGenerated, looksLikePassword } from '../secrets/secret-values.ts';
import type { CheckContext, CheckHit, HitText } from './check.ts';
import { addedLines, isFixture, isSamplePath, type TextPart, textParts } from './file-text.ts';

interface Secret extends SecretSpan {
  readonly value: string;
  readonly line: number;
  /** The text before it on its line. */
  readonly before: string;
}

const MADE_UP =
  /example|sample|dummy|fake|test|change[_-]?(?:me|it|this)|your|placeholder|redacted|removed|replace|insecure|12345|abcde|\.\.\.|(.)\1{5}/i;
/** A value that only describes a secret, such as `my-secret` or `P4ssw0rd`. */
const DESCRIBES = /^[a-z_. -]*(?:p[a4@][s$]{2}|pw|s[e3]cr[e3]t|token|key)(?:w[o0]r?d)?[a-z_. -]*\d{0,3}!?$/i;
/** Passwords that images and tutorials set for a database on one's own machine. */
const DEFAULT =
  /^(?:postgres(?:ql)?|mysql|mariadb|mongo(?:db)?|redis|rabbit(?:mq)?|minio(?:admin)?|elastic|keycloak|grafana|oracle|root|admin|guest|user|dev|local|demo|default|docker|android|vagrant|anonymous|foo|bar|baz|foobar|todo|value|unused|unset|empty)[_-]?\d{0,3}$/i;
const ACCOUNT_NAME = /(?<=(?:user|name|db|database)["']? ?[=:] ?["']?|\/\/)[\w-]+/gi;
/** Test folders that `isTestPath` does not know, and the values with which Helm charts are tested. */
const SUPPORTS_TESTS =
  /(?:^|\/)(?:t|integration|factories|test[\w-]*|\w+Tests?|[\w.]+[._-][tT]ests?)\/|\/ci\/[\w-]*values\.yaml$/;
/** A doc comment, or a line that calls itself an example. */
const ILLUSTRATES = /^\s*(?:\/\/[/!]|\* |>>> |iex> )|\b(?:example|e\.g\.)[ :,]/i;
/** A password's hash, and the key that every Azure storage emulator has. */
const NOT_SECRET = /\$(?:2[abxy]|argon2\w{1,2})\$|^Eby8vdM02xNOcqFl/;
const MAX_CONTEXT_LENGTH = 200;
const KINDS_BY_CERTAINTY = ['token', 'private-key', 'credential'];
const MIN_PLAIN_LENGTH = 6;
const MAX_SECRETS = 500;

/** Reports added secrets. Masking errs towards hiding, so only sure ones count, and no made-up or default value. */
export function checkSecrets(file: ChangedFile, { settings, masker }: CheckContext): CheckHit[] {
  const added = new Set(addedLines(file).map(({ line }) => line));
  if (added.size === 0) return [];
  const isSample =
    [isTestPath, isDocumentPath, isFixture, isSamplePath].some((is) => is(file.path)) || SUPPORTS_TESTS.test(file.path);
  const removed = changedLines(file, 'old')
    .map(({ text }) => text)
    .join('\n');
  const parts = textParts(file, 'new', settings);
  const found = parts
    .flatMap((part) => secretsIn(part, masker.find(file.path, part.text)))
    .filter((secret) => added.has(secret.line) && isReal(secret, isSample))
    .slice(0, MAX_SECRETS)
    .filter(({ value }) => !removed.includes(value));
  if (found.length === 0) return [];
  const accountNames = new Set(parts.flatMap(({ text }) => text.match(ACCOUNT_NAME) ?? []));
  const secrets = found.filter(
    (secret) => secret.kind !== 'credential' || isLikelyCredential(secret, file.path, accountNames),
  );

  // One hit a line, of its most certain kind, and one for all the rows of a key.
  const byLine = new Map(
    secrets
      .sort((a, b) => KINDS_BY_CERTAINTY.indexOf(b.kind) - KINDS_BY_CERTAINTY.indexOf(a.kind))
      .map((secret) => [secret.line, secret]),
  );
  return [...byLine.values()]
    .filter(({ kind, line }) => kind !== 'private-key' || byLine.get(line - 1)?.kind !== kind)
    .sort((a, b) => a.line - b.line)
    .map((secret) => ({
      ...describe(secret, settings.language),
      side: 'new',
      line: secret.line,
      severity: secret.kind === 'credential' ? 'major' : 'critical',
      category: 'security',
      group: 'file',
    }));
}

function secretsIn({ firstLine, text }: TextPart, spans: readonly SecretSpan[]): Secret[] {
  let line = firstLine;
  let counted = 0;
  return spans
    .toSorted((a, b) => a.start - b.start)
    .map((span) => {
      for (; counted < span.start; counted++) if (text[counted] === '\n') line++;
      return {
        ...span,
        line,
        before: lineBefore(text, span.start, MAX_CONTEXT_LENGTH),
        value: text.slice(span.start, span.end),
      };
    });
}

/**
 * Whether a secret is real. Tests and documents are full of throwaway ones, but an issuer's token there still works.
 */
function isReal({ kind, name, value, before }: Secret, isSample: boolean): boolean {
  if (kind === 'private-key') return !isSample && !ILLUSTRATES.test(before);
  if (MADE_UP.test(value)) return false;
  if (kind === 'token') return name !== 'JWT' || !isSample;
  if (isSample || kind === 'guess' || ILLUSTRATES.test(before) || NOT_SECRET.test(value)) return false;
  if (MADE_UP.test(decodeBase64(value.replace(/ #.*/, '')) ?? '')) return false;
  return looksGenerated(value) || !(DESCRIBES.test(value) || DEFAULT.test(value));
}

/** Whether a value is likely a credential. A plain word may be a label, or a default that repeats the user's name. */
function isLikelyCredential({ name, value }: Secret, path: string, accountNames: ReadonlySet<string>): boolean {
  if (looksGenerated(value) || looksLikePassword(value)) return true;
  if (value.length < MIN_PLAIN_LENGTH || isVendoredPath(path)) return false;
  if (valueSyntax(path) === 'code' && isFamiliar(value) && !/\d/.test(value)) return false;
  if (/^\S*\d\S*$/.test(value) && /\p{L}/u.test(value)) return true;
  const isPassword = namesPassword(name) || keyStrength(name) === null;
  return isPassword && !/^\.(?:github|gitlab|circleci)/.test(path) && !accountNames.has(value);
}

function describe({ kind, name }: Secret, language: string): HitText {
  const wording = messagesFor(language).checks;
  if (kind === 'private-key') return wording.privateKey;
  return kind === 'token' ? wording.token(name) : wording.credential(`\`${name}\``);
}
