import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage, ServiceError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Capabilities, Comment, Conversation, Forge } from '../forges/forge.ts';
import { HttpError } from '../http/api-client.ts';
import { reasonText } from '../i18n/reasons.ts';
import type { Accounts } from './accounts.ts';
import { readHistory } from './markers/history.ts';
import { marker, withMarker } from './markers/marker.ts';
import type { Spent, Totals } from './markers/payloads.ts';
import { type RunTrace, recordedTotals, runTraces, UNKNOWN_SPENT } from './spending.ts';
import type { PullRequestState } from './state.ts';

export interface LockTiming {
  readonly pollMs: number;
  readonly renewMs: number;
  /** A lock that has not been edited for this long, by the forge's clock, is dead. */
  readonly expiryMs: number;
}

export const LOCK_TIMING: LockTiming = { pollMs: 3000, renewMs: 30_000, expiryMs: 120_000 };

const SPARING_POLL_FACTOR = 5;

/** Polls less often under a tight rate limit, which a waiting run shares with the one that it waits for. */
export function lockTimingFor({ hasTightRateLimit }: Capabilities, timing: LockTiming): LockTiming {
  return hasTightRateLimit ? { ...timing, pollMs: timing.pollMs * SPARING_POLL_FACTOR } : timing;
}

export interface LockTexts {
  readonly started: string;
  readonly finished: string;
  readonly stopped: string;
}

interface SeenLock extends RunTrace {
  readonly isMine: boolean;
  readonly isLive: boolean;
}

/**
 * One run at a time on a pull request, through a visible comment: the earliest live one wins. The comment of a run that
 * wrote no summary stays, with what it spent, until a later summary has counted it.
 */
export class RunLock {
  readonly #forge: Forge;
  readonly #accounts: Accounts;
  readonly #scope: RunScope;
  readonly #timing: LockTiming;
  readonly #run = randomUUID();
  #texts: LockTexts | null = null;
  /** This is set from before the comment is sent, since a failed request may have stored it. */
  #mayHaveComment = false;
  #comment: Comment | null = null;
  #hasBegunSummary = false;
  #beat = 0;
  #renewedAt = Number.NEGATIVE_INFINITY;
  #timer: NodeJS.Timeout | undefined;
  #renewal: Promise<void> = Promise.resolve();

  constructor(forge: Forge, accounts: Accounts, scope: RunScope, timing: LockTiming) {
    this.#forge = forge;
    this.#accounts = accounts;
    this.#scope = scope;
    this.#timing = timing;
  }

  /** Takes the lock, and returns the conversation as it then stands. Null if another run has it. */
  async take(conversation: Conversation, texts: LockTexts): Promise<Conversation | null> {
    if (this.isHeldIn(conversation)) return conversation;
    await this.release();
    if (this.#isTakenByOthers(conversation)) return null;

    this.#texts = texts;
    this.#mayHaveComment = true;
    this.#renewedAt = performance.now();
    const failure = await this.#forge.postComment(this.#heldBody(texts)).then(
      (comment) => {
        this.#comment = comment;
      },
      (error: unknown) => error,
    );
    if (failure && !(failure instanceof HttpError && failure.isUnclear)) throw failure;

    const listed = await this.#forge.conversation();
    this.#comment = this.#locks(listed).find(({ isMine }) => isMine)?.comment ?? this.#comment;
    if (!this.#comment) throw failure;
    if (!this.isHeldIn(listed)) {
      await this.release();
      return null;
    }
    this.#renewLater();
    await this.tidy(listed, texts);
    return listed;
  }

  isHeldIn(conversation: Conversation): boolean {
    return this.#isFresh() && this.#locks(conversation).find(({ isLive }) => isLive)?.isMine === true;
  }

  /** Guards each write: a run that could not renew its lock in time may have been replaced. */
  assertHeld(): void {
    this.#scope.signal.throwIfAborted();
    if (!this.#isFresh()) throw new ServiceError(reasonText({ code: 'lock-expired' }), { code: 'lock-expired' });
  }

  /** Waits for the lock to be free. False if it is not by the deadline, which is on the clock of `performance.now`. */
  async waitForOthers(deadline: number): Promise<boolean> {
    const { signal } = this.#scope;
    do {
      const left = deadline - performance.now();
      if (left <= 0) return false;
      await sleep(Math.min(this.#timing.pollMs, left), undefined, { signal }).catch(() => signal.throwIfAborted());
    } while (this.#isTakenByOthers(await this.#forge.conversation()));
    return true;
  }

  /** The totals for a summary that is written under this lock, before this run's own spending is added. */
  totalsBefore(state: PullRequestState): Totals {
    this.#hasBegunSummary = true;
    const left = this.#leftOver(state.conversation);
    return { ...recordedTotals(state, left), counted: [...left.map(({ run }) => run), this.#run] };
  }

  /**
   * Deletes what other runs left, once it is counted. Until then a killed run's lock is made to say that it stopped.
   * One that cannot be changed does no harm.
   */
  async tidy(conversation: Conversation, texts: LockTexts, counted?: readonly string[]): Promise<void> {
    for (const { comment, run, spent } of this.#leftOver(conversation)) {
      if ((counted ?? this.#countedIn(conversation)).includes(run))
        await this.#remove(comment, run, texts).catch(() => {});
      else if (!spent)
        await this.#forge.editComment(comment, releasedBody(texts.stopped, run, UNKNOWN_SPENT)).catch(() => {});
    }
  }

  /** Gives up our lock. `spent` is what the summary may not have got. It never throws, and works after an abort. */
  async release(spent?: Spent): Promise<void> {
    const texts = this.#texts;
    if (!texts || !(this.#mayHaveComment || spent)) return;
    this.#mayHaveComment = false;
    this.#renewedAt = Number.NEGATIVE_INFINITY;
    clearTimeout(this.#timer);
    await this.#renewal;
    const known = this.#comment;
    this.#comment = null;
    try {
      const comment = known ?? this.#locks(await this.#forge.conversation()).find(({ isMine }) => isMine)?.comment;
      if (spent && !(await this.#isCounted())) await this.#leave(spent, comment, texts);
      else if (comment) await this.#remove(comment, this.#run, texts);
    } catch (error) {
      const text = `Could not remove the "review started" comment, which will expire: ${errorMessage(error)}`;
      this.#scope.progress({ kind: 'warning', text });
    }
  }

  /** Whether a write of the summary has arrived without our hearing of it. */
  async #isCounted(): Promise<boolean> {
    if (!this.#hasBegunSummary) return false;
    const listed = await this.#forge.conversation().catch(() => null);
    return listed !== null && this.#countedIn(listed).includes(this.#run);
  }

  /** Another run may have taken our lock for a killed run's, and counted and deleted it without knowing the amount. */
  async #leave(spent: Spent, comment: Comment | undefined, { stopped }: LockTexts): Promise<void> {
    const body = releasedBody(stopped, this.#hasBegunSummary ? this.#run : `${this.#run}-spent`, spent);
    if (!comment) return void (await this.#forge.postComment(body));
    await this.#forge.editComment(comment, body).catch(() => this.#forge.postComment(body));
  }

  /** Some forges keep a comment that has been replied to. */
  async #remove(comment: Comment, run: string, { finished }: LockTexts): Promise<void> {
    await this.#forge.deleteComment(comment).catch(() => this.#forge.editComment(comment, releasedBody(finished, run)));
  }

  #countedIn(conversation: Conversation): readonly string[] {
    return readHistory(conversation, this.#accounts).summary?.payload?.totals.counted ?? [];
  }

  #leftOver(conversation: Conversation): SeenLock[] {
    return this.#locks(conversation).filter(({ isLive, isMine }) => !isLive && !isMine);
  }

  #isFresh(): boolean {
    return performance.now() - this.#renewedAt < this.#timing.expiryMs;
  }

  #isTakenByOthers(conversation: Conversation): boolean {
    return this.#locks(conversation).some(({ isLive, isMine }) => isLive && !isMine);
  }

  #locks(conversation: Conversation): SeenLock[] {
    return runTraces(conversation, this.#accounts).map((trace) => {
      const age = conversation.now.getTime() - trace.comment.updatedAt.getTime();
      return { ...trace, isLive: !trace.spent && age < this.#timing.expiryMs, isMine: trace.run === this.#run };
    });
  }

  #heldBody({ started }: LockTexts): string {
    return withMarker(started, marker('lock', { run: this.#run, beat: this.#beat++, released: false }));
  }

  #renewLater(): void {
    this.#timer = setTimeout(() => {
      this.#renewal = this.#renew();
    }, this.#timing.renewMs).unref();
  }

  async #renew(): Promise<void> {
    if (!this.#comment || !this.#texts || !this.#isFresh()) return;
    const sentAt = performance.now();
    const renewed = await this.#forge.editComment(this.#comment, this.#heldBody(this.#texts)).then(
      () => true,
      () => false,
    );
    if (!this.#isFresh()) return;
    if (renewed) this.#renewedAt = sentAt;
    this.#renewLater();
  }
}

function releasedBody(text: string, run: string, spent?: Spent): string {
  return withMarker(text, marker('lock', { run, beat: 0, released: true, spent }));
}
