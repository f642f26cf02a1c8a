import { UsageError } from '../core/errors.ts';
import type { Usage } from '../core/report.ts';
import type { Forge } from '../forges/forge.ts';
import type { Run } from '../run/run.ts';
import type { LockTiming } from './lock.ts';

export interface PullRequestRun extends Run {
  readonly forge: Forge;
  /** A folder that may be a clone of the project. */
  readonly checkout: string | null;
  /** Reviews, and returns the writes as a plan in place of making them. */
  readonly dryRun: boolean;
  /** Reviews all of the change again. */
  readonly full: boolean;
  /** Only estimates. */
  readonly preview: boolean;
  readonly lockTiming?: LockTiming;
  /** Why no work may be done for now. Where there is some, the run fails with this and the summary says so. */
  readonly refusal?: string;
  /** Told what each turn spent, even one that is aborted. */
  readonly onSpent?: (usage: Usage) => void;
  /** Throws an `OutdatedError` instead of reviewing again, with a second budget, when the head moves meanwhile. */
  readonly stopsWhenOutdated?: boolean;
}

/** Thrown before any model is called, so a fork's CI job can go on as a dry run. */
export class CannotCommentError extends UsageError {}

export class OutdatedError extends Error {}

export function isReadOnly(run: PullRequestRun): boolean {
  return run.dryRun || run.preview;
}
