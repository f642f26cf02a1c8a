import * as z from 'zod';
import { FINDING_STATES } from '../core/finding.ts';
import { parseJson } from '../core/text.ts';
import { COMMIT_ID } from '../git/names.ts';
import { PAYLOADS } from '../pull-request/markers/payloads.ts';

// What the files of a branch's folder hold. Findings, notes and the checkpoint are a pull request's own shapes.

export const VERSION = 1;

/** The notices that still hold while the code that they were about is not read again. */
export const LASTING_NOTICES = [
  'invalid-findings',
  'unplaced-findings',
  'context-narrowed',
  'fallback-used',
  'blobs-left-out',
] as const;

const { finding, at: commits } = PAYLOADS.finding.shape;
const lastSeen = PAYLOADS.ledger.shape.notes.element.shape.seen.unwrap();
const objectId = z.string().regex(COMMIT_ID);
const treeEntry = z.object({ mode: z.string().regex(/^\d{6}$/), id: objectId }).nullable();

/** A line that a fix added or removed, and how often its file held that line afterwards. */
const fixedLine = z.object({
  path: z.string(),
  hash: z.string(),
  isAdded: z.boolean(),
  count: z.int(),
  /** With this, the hash is of so many lines in a row, indentation included. */
  length: z.int().positive().optional(),
});

const entry = z.object({
  finding,
  raisedAt: commits,
  /** Where it was when it was last known to be open. */
  seen: lastSeen,
  /** A dismissal is no state here: it has a file of its own, so that it can be undone. */
  state: z.enum(FINDING_STATES),
  /** Whether it was on lines that the change adds or removes. */
  wasInDiff: z.boolean(),
  /** For a committed secret, which looks like any other once it is masked: short hashes of its lines. */
  secrets: z.array(z.string()).optional(),
  fix: z.array(fixedLine).optional(),
});

const patch = z.object({
  at: commits,
  edits: z.array(z.object({ path: z.string(), oldPath: z.string(), old: treeEntry, new: treeEntry })).readonly(),
});

/** An uncommitted file's masked lines, in Latin-1, with hashes of those that masking changed, by their index. */
const copy = z.object({ lines: z.array(z.string()), hidden: z.record(z.string(), z.string()) });

const reviewRecord = PAYLOADS.summary
  .pick({ reviewed: true, overview: true, verdicts: true, notes: true, briefing: true })
  .extend({
    version: z.literal(VERSION),
    /** The changed paths, and by name, hashes of all that bore on their findings. */
    conditions: z.object({ paths: z.array(z.string()).readonly(), hashes: z.record(z.string(), z.string()) }),
    findings: z.array(entry),
    notices: z.array(z.object({ kind: z.enum(LASTING_NOTICES), detail: z.string() })),
    /** The patches that the rest refers to, the last run's first, and by blob id, their files that git does not keep. */
    patches: z.array(patch),
    copies: z.record(z.string(), copy),
  });

const dismissal = z.object({
  version: z.literal(VERSION),
  finding,
  secrets: z.array(z.string()).optional(),
  reason: z.string().nullable(),
});

export type ReviewRecord = z.output<typeof reviewRecord>;
export type Entry = z.output<typeof entry>;
export type FixedLine = z.output<typeof fixedLine>;
export type FileCopy = z.output<typeof copy>;
export type StoredDismissal = z.output<typeof dismissal>;

/** Null for a file that is damaged, or of another version. */
export function parseRecord(text: string): ReviewRecord | null {
  return reviewRecord.safeParse(parseJson(text)).data ?? null;
}

/** The dismissals that can be read. A damaged one leaves its finding open. */
export function parseDismissals(texts: readonly string[]): StoredDismissal[] {
  return texts.flatMap((text) => dismissal.safeParse(parseJson(text)).data ?? []);
}

/** The findings of a push, each as it would be dismissed. None for any other review's file. */
export function parsePushed(text: string): StoredDismissal[] {
  return z.array(dismissal).safeParse(parseJson(text)).data ?? [];
}

const SHORT_ID_LENGTH = 6;

/** The start of a finding's id, with the number of a twin: `3fa9c1`, `3fa9c1-2`. */
export function shortIdOf(id: string): string {
  return id.replace(/^[^-]+/, (digits) => digits.slice(0, SHORT_ID_LENGTH));
}
