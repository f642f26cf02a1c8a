import { remember } from '../core/collections.ts';
import type { Environment } from '../core/run-scope.ts';
import { sha256, shorten } from '../core/text.ts';
import { valueSyntax } from './file-syntax.ts';
import { findSecrets } from './find-secrets.ts';
import { findValues, knownValues, ownSecrets } from './known-values.ts';
import { findUnnamedValues } from './named-pairs.ts';
import { placeholder } from './placeholder.ts';
import type { SecretSpan, Span } from './scanning.ts';
import { looksGenerated, looksLikePassword } from './secret-values.ts';
import { findTwins } from './twins.ts';

/**
 * Replaces secrets with placeholders, for one run. A secret that it has seen once is masked wherever it stands from
 * then on, by the same placeholder.
 */
export interface Masker {
  /**
   * Learns the secrets of a text ahead of time, so that the order of masking does not matter. `path` is null for prose.
   * `isCut` says that the text is a hunk, whose first values may have their names above it.
   */
  learn(path: string | null, text: string, isCut?: boolean): void;
  /** The secrets of a file, without learning them. */
  find(path: string, text: string): readonly SecretSpan[];
  /** Masks a whole file, keeping its line numbers. The path tells which syntax its keys and values have. */
  maskFile(path: string, text: string): Promise<string>;
  /** Masks prose and mixed text: descriptions, comments, whole prompts, and all that we post, log or trace. */
  mask(text: string): string;
  /**
   * Masks Markdown that is sanitised already. Only letters and digits change, since a placeholder could swallow a
   * backtick or become the label of an image.
   */
  redactMarkdown(markdown: string): string;
}

/** A text as one masked line. It is cut last, since half a secret would not be recognised. */
export function maskedLine(masker: Masker, text: string, length: number): string {
  return shorten(masker.mask(text).replace(/\s+/g, ' ').trim(), length);
}

const MAX_CACHED_FILES = 5000;

/** `alsoSecret` is for secrets of ours that are not in the environment, such as a token read from a file. */
export function createMasker(env: Environment, alsoSecret: readonly string[] = []): Masker {
  const own = ownSecrets(env, alsoSecret);
  const known = knownValues();
  /** Every value that was masked for its place, also those too weak for `known`. */
  const found = new Set<string>();
  const numbers = new Map<string, number>();
  const spansByFile = new Map<string, readonly SecretSpan[]>();

  /** A changed file is learnt, checked and masked, and hashing it is far quicker than searching it again. */
  function find(path: string | null, text: string): readonly SecretSpan[] {
    if (path === null) return findSecrets(text, null);
    if (spansByFile.size >= MAX_CACHED_FILES) spansByFile.clear();
    // A span's name is a slice, which would keep its whole file in memory unless it is copied.
    return remember(spansByFile, sha256(path, text), () => structuredClone(findSecrets(text, path)));
  }

  function placeholderFor(value: string): string {
    const number = numbers.get(value) ?? numbers.size + 1;
    numbers.set(value, number);
    return placeholder(number);
  }

  function learnValues(text: string, spans: readonly SecretSpan[]): void {
    for (const { start, end, kind } of spans) {
      const value = text.slice(start, end);
      found.add(value);
      // A guess is learnt only if it looks like a secret: a wrong one would hide a name on every line that uses it.
      if (kind !== 'guess' || looksGenerated(value) || looksLikePassword(value)) known.add(value);
    }
  }

  function mask(text: string, path: string | null, replace = placeholderFor): string {
    const spans = find(path, text);
    learnValues(text, spans);
    const twins = path === null ? [] : findTwins(text, path, found, spans);
    let masked = '';
    let copied = 0;
    for (const { start, end } of merge([...findValues(text, own), ...spans, ...twins, ...known.find(text)])) {
      masked += text.slice(copied, start) + replace(text.slice(start, end));
      copied = end;
    }
    return masked + text.slice(copied);
  }

  return {
    learn(path, text, isCut = false): void {
      learnValues(text, find(path, text));
      if (isCut && path !== null) learnValues(text, findUnnamedValues(text, valueSyntax(path)));
    },
    find,
    maskFile: async (path, text) => mask(text, path),
    mask: (text) => mask(text, null),
    redactMarkdown: (markdown) => mask(markdown, null, (secret) => secret.replace(/\p{L}/gu, 'x').replace(/\d/g, '0')),
  };
}

function merge(spans: readonly Span[]): Span[] {
  const merged: Array<{ start: number; end: number }> = [];
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && start < last.end) last.end = Math.max(last.end, end);
    else merged.push({ start, end });
  }
  return merged;
}
