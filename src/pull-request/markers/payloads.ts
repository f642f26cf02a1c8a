import * as z from 'zod';
import { CATEGORIES, type FindingState, RULE_OWNERS, UNPOSTED_REASONS } from '../../core/finding.ts';
import { GROUP_KINDS } from '../../core/guide.ts';
import { REQUIREMENT_STATUSES } from '../../core/purpose.ts';
import { SEVERITIES } from '../../core/severity.ts';
import { COMMIT_ID } from '../../git/names.ts';

// Version 1 of what markers hold. It lives on in pull requests for ever: only add fields, each with a default.

/** The states that a reply or an annotation of ours can give a finding. Markers store them as `fate`. */
const RESOLUTIONS = [
  'fixed',
  'suggestion-applied',
  'withdrawn',
  'wont-fix',
  'handed-over',
] as const satisfies FindingState[];
export const CAUSES = [
  'deliberate-design',
  'existing-code-overlooked',
  'guideline-applied-mechanically',
  'language-misunderstood',
  'domain-knowledge',
  'other',
] as const;
const VERDICT_REASONS = [
  'low-confidence',
  'below-severity',
  'over-limit',
  'unverified',
  'reviewed-before',
  'not-worth-fixing',
  'refuted',
] as const;

const count = z.int().nonnegative();
const commitId = z.string().regex(COMMIT_ID);
/** `target` is the target branch's tip, only if that held a part of the patch, which was then left out. */
const commits = z.object({ base: commitId, head: commitId, target: commitId.optional() });
const location = z.object({ path: z.string(), side: z.enum(['new', 'old']), startLine: count, endLine: count });

const citedRule = z.object({
  path: z.string(),
  line: count.nullable(),
  quote: z.string(),
  ticketUrl: z.string().optional(),
  origin: z.object({ owner: z.enum(RULE_OWNERS), id: z.string(), text: z.string() }).optional(),
});

const finding = location.extend({
  id: z.string().min(1),
  severity: z.enum(SEVERITIES),
  category: z.enum(CATEGORIES),
  title: z.string(),
  body: z.string(),
  confidence: z.number(),
  suggestion: z.string().nullable(),
  uncheckedSuggestion: z.string().optional(),
  sources: z.array(z.string()).readonly(),
  quote: z.string(),
  rule: citedRule.nullable(),
  alsoAt: z.array(location).readonly(),
});

/** Hashes of the lines that the patch had changed, which tell later edits from these once the commit is gone. */
const knownLines = z.object({ scope: z.enum(['patch', 'file']), hashes: z.string() });

const findingPayload = z.object({
  finding,
  at: commits,
  knownLines: knownLines.nullable().default(null),
  /** We resolve its thread ourselves, so that it does not hold up the merge. */
  postedResolved: z.boolean().default(false),
  /** A resolved thread was at the same line already, and some forges merge the two. */
  besideResolved: z.boolean().default(false),
  /** The ids of the notes whose place it takes. */
  replaces: z.array(z.string()).readonly().optional(),
});

/** Qualifies the fate `fixed`: the code left the pull request, and nobody mended it. */
const outdated = z.boolean().optional();

const replyPayload = z.object({
  finding: z.string().nullable(),
  /** The ids of the comments that it answers. */
  answers: z.array(z.string()),
  outcome: z.enum([...RESOLUTIONS, 'still-open', 'incomplete', 'answered', 'reviewed', 'paused', 'resumed']),
  cause: z.enum(CAUSES).nullable().default(null),
  outdated,
  /** The ids of the notes that those comments decline. */
  declinedNotes: z.array(z.string()).readonly().optional(),
  head: commitId,
});

/** A finding with no thread, or a spare copy of one that has. `retry`: the forge failed, or `maxThreads` was reached. */
const heldFinding = z.object({ finding, at: commits, retry: z.boolean().default(false) });

/** Where a finding was when we last looked, and whether its lines had been edited by then. */
const lastSeen = z.object({
  at: commits,
  location,
  edited: z.boolean(),
  /** The places and the severity grow when a later review verifies the same mistake elsewhere, or as worse. */
  alsoAt: z.array(location).readonly().optional(),
  severity: z.enum(SEVERITIES).optional(),
});

/** What we know of a finding beyond what its thread says. */
const annotation = z.object({
  id: z.string(),
  seen: lastSeen.optional(),
  /** How it was settled, where no reply says so. */
  fate: z.enum(RESOLUTIONS).optional(),
  cause: z.enum(CAUSES).optional(),
  outdated,
  /** The forge resolved its thread when the suggestion was applied, which mended only one of its places. */
  appliedInPart: z.boolean().optional(),
  unposted: z.enum(UNPOSTED_REASONS).optional(),
  /** Where a person made the point first. Resolving that thread before we spoke settled nothing of ours. */
  raisedIn: z.object({ threadId: z.string(), wasResolved: z.boolean() }).optional(),
  /** The state in which we last resolved or marked its thread; if a person reopens it, we leave it. */
  closedAs: z.enum(['open', ...RESOLUTIONS]).optional(),
});

const ledger = z.object({
  findings: z.array(heldFinding),
  /** The annotations. The name is older than notes, which are findings of severity `info`. */
  notes: z.array(annotation),
  /** Comments that we have read and that need no reply. */
  passed: z.array(z.string()),
});

const checkpoint = z.object({
  at: commits,
  /** Digests of the reviewed files' patches, as many as fit. */
  digests: z.array(z.string()),
  /** Hashes of the paths that failed; null when they are too many to list, and the digests then decide. */
  failed: z.array(z.string()).nullable(),
  /** Hashes of the paths that were skipped, so that a file is read whole once a model may read it. */
  leftOut: z.array(z.string()).optional(),
  /** Hashes of the target's name and of its rules. `digest` is empty where parts were read under different rules. */
  rules: z.object({ target: z.string(), digest: z.string() }).optional(),
});

/** A candidate that did not pass. It is not judged again while the patch of its file has this digest. */
const verdict = z.object({
  finding,
  reason: z.enum(VERDICT_REASONS),
  digest: z.string(),
  /** Qualifies `not-worth-fixing`: the finding cites a company's rule, and this lesson of someone else's covers it. */
  waivedBy: z.object({ lesson: z.string(), owner: z.enum(RULE_OWNERS).optional() }).optional(),
});

/** A finding of severity `info` that is only listed, at its place in the commits of its list. */
const keptNote = z.object({
  finding,
  /** Neither kind is listed. `presumed-mended`: its lines were edited, and their review did not bring it up again. */
  state: z.enum(['declined', 'presumed-mended']).optional(),
  /** The changes since these commits bear on it, and no model has judged them yet. */
  uncheckedSince: commits.optional(),
  /** It is on lines that the pull request does not change. */
  outsideDiff: z.boolean().optional(),
});

const noteList = z.object({
  at: commits,
  kept: z.array(keptNote),
  /** How many there was no room for, since the last review of the whole change. */
  notKept: count,
  notKeptOfLinters: count.optional(),
});

const guide = z.object({
  groups: z
    .array(
      z.object({
        kind: z.enum(GROUP_KINDS),
        title: z.string(),
        summary: z.string(),
        paths: z.array(z.string()).readonly(),
      }),
    )
    .readonly(),
  decisions: z.array(z.object({ text: z.string(), path: z.string() })).readonly(),
  outdated: z.literal(true).optional(),
});

const requirement = z.object({
  quote: z.string(),
  status: z.enum(REQUIREMENT_STATUSES),
  claimed: z.boolean(),
  note: z.string(),
  path: z.string().nullable(),
});

const ticket = z.object({
  key: z.string(),
  url: z.string(),
  title: z.string(),
  closes: z.boolean(),
  requirements: z.array(requirement).readonly(),
});

/** What the summary tells the person who reviews. */
const briefing = z.object({
  guide: guide.optional(),
  tickets: z.array(ticket).readonly().optional(),
  /** A digest of the tickets and the description at the last check of the requirements, and whether that failed. */
  checked: z.string().optional(),
  checkFailed: z.literal(true).optional(),
  failedChecks: z
    .array(z.object({ name: z.string(), description: z.string(), url: z.string().nullable() }))
    .readonly()
    .optional(),
});

const tokenUsage = z.object({
  calls: count,
  inputTokens: count,
  cachedInputTokens: count,
  outputTokens: count,
  costUsd: z.number().nonnegative().nullable(),
});

const spent = z.object({
  byModel: z.record(z.string(), tokenUsage),
  /** More was spent than is known: a run was killed, a call was cut off, or an earlier summary is gone. */
  isLowerBound: z.literal(true).optional(),
});

const totals = spent.extend({
  runs: count,
  reviewMs: count,
  /** The time is the forge's. */
  firstReviewAt: z.iso.datetime().nullable(),
  /** The runs that are counted here and whose locks may still be there, so that none is counted twice. */
  counted: z.array(z.string()).optional(),
});

const summaryPayload = z.object({
  reviewed: checkpoint.nullable(),
  /** What the last run saw and showed. */
  last: z.object({
    revision: z.string(),
    outcome: z.enum(['complete', 'skipped', 'checks-only', 'partial', 'failed']),
    shown: z.string(),
    /** A digest of the results in the last SARIF reports that a run was given. */
    linted: z.string().optional(),
    /** A digest of the tickets that the title and description named. */
    named: z.string().optional(),
  }),
  overview: z.string(),
  ledger,
  /** How many findings lie in `ledger` comments, which tells when one of those is gone. */
  spilledFindings: count.optional(),
  verdicts: z.array(verdict),
  notes: noteList.optional(),
  /** Mentions from before this time, by the forge's clock, were written to a release that passed over them. */
  mentionsSince: z.iso.datetime().optional(),
  briefing: briefing.optional(),
  totals,
});

export const PAYLOADS = {
  finding: findingPayload,
  reply: replyPayload,
  summary: summaryPayload,
  /** The part of the ledger that no longer fits in the summary. */
  ledger,
  /** `beat` makes each renewal a real edit. A released one with `spent` is left by a run that wrote no summary. */
  lock: z.object({ run: z.string(), beat: count, released: z.boolean(), spent: spent.optional() }),
};

export type MarkerKind = keyof typeof PAYLOADS;
export type Payload<Kind extends MarkerKind> = z.output<(typeof PAYLOADS)[Kind]>;

export type Resolution = (typeof RESOLUTIONS)[number];
export type Cause = (typeof CAUSES)[number];
export type Commits = z.output<typeof commits>;
export type KnownLines = z.output<typeof knownLines>;
export type HeldFinding = z.output<typeof heldFinding>;
export type Annotation = z.output<typeof annotation>;
export type LastSeen = z.output<typeof lastSeen>;
export type Ledger = z.output<typeof ledger>;
export type Checkpoint = z.output<typeof checkpoint>;
export type KeptVerdict = z.output<typeof verdict>;
export type KeptNote = z.output<typeof keptNote>;
export type NoteList = z.output<typeof noteList>;
export type Briefing = z.output<typeof briefing>;
export type Spent = z.output<typeof spent>;
export type Totals = z.output<typeof totals>;
export type ReplyOutcome = Payload<'reply'>['outcome'];

export function isResolution(outcome: string): outcome is Resolution {
  return RESOLUTIONS.some((resolution) => resolution === outcome);
}

export function isKeptReason(reason: string): reason is KeptVerdict['reason'] {
  return VERDICT_REASONS.some((kept) => kept === reason);
}
