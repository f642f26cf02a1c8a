import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage, ServiceError } from '../core/errors.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Capabilities, Comment, Conversation, Forge } from '../forges/forge.ts';
import { HttpError } from '../http/api-client.ts';
import { reasonText } from '../i18n/reasons.ts';
import { type Accounts, markedComments } from './accounts.ts';
import { marker, payloadOf, withMarker } from './markers/marker.ts';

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

interface LockTexts {
  readonly started: string;
  readonly finished: string;
}

interface SeenLock {
  readonly comment: Comment;
  readonly isMine: boolean;
  readonly isLive: boolean;
}

/** One run at a time on a pull request, through a visible comment: the earliest live one wins. */
export class RunLock {
  readonly #forge: Forge;
  readonly #accounts: Accounts;
  readonly #scope: RunScope;
  readonly #timing: LockTiming;
  readonly #run = randomUUID();
  /** The texts are set from before the comment is sent, since a failed request may have stored it. */
  #texts: LockTexts | null = null;
  #comment: Comment | null = null;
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
    this.#renewedAt = performance.now();
    const failure = await this.#forge.postComment(this.#body(texts.started, false)).then(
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
    await this.removeDead(listed);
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

  /** Deletes the locks that killed runs left. One that cannot be removed does no harm. */
  async removeDead(conversation: Conversation): Promise<void> {
    for (const { comment, isLive } of this.#locks(conversation)) {
      if (!isLive) await this.#forge.deleteComment(comment).catch(() => {});
    }
  }

  /** Removes our lock. It never throws, and works after an abort. */
  async release(): Promise<void> {
    const texts = this.#texts;
    if (!texts) return;
    this.#texts = null;
    this.#renewedAt = Number.NEGATIVE_INFINITY;
    clearTimeout(this.#timer);
    await this.#renewal;
    try {
      const comment =
        this.#comment ?? this.#locks(await this.#forge.conversation()).find(({ isMine }) => isMine)?.comment;
      this.#comment = null;
      if (!comment) return;
      // Some forges keep a comment that has been replied to.
      await this.#forge
        .deleteComment(comment)
        .catch(() => this.#forge.editComment(comment, this.#body(texts.finished, true)));
    } catch (error) {
      const text = `Could not remove the "review started" comment, which will expire: ${errorMessage(error)}`;
      this.#scope.progress({ kind: 'warning', text });
    }
  }

  #isFresh(): boolean {
    return performance.now() - this.#renewedAt < this.#timing.expiryMs;
  }

  #isTakenByOthers(conversation: Conversation): boolean {
    return this.#locks(conversation).some(({ isLive, isMine }) => isLive && !isMine);
  }

  /** The locks that are not released. A later version's counts too, since its age needs no payload. */
  #locks(conversation: Conversation): SeenLock[] {
    return markedComments(conversation, this.#accounts).flatMap(({ comment, envelope }) => {
      const payload = payloadOf('lock', envelope);
      if (envelope.kind !== 'lock' || payload?.released) return [];
      const isLive = conversation.now.getTime() - comment.updatedAt.getTime() < this.#timing.expiryMs;
      return [{ comment, isLive, isMine: payload?.run === this.#run }];
    });
  }

  #body(text: string, released: boolean): string {
    return withMarker(text, marker('lock', { run: this.#run, beat: this.#beat++, released }));
  }

  #renewLater(): void {
    this.#timer = setTimeout(() => {
      this.#renewal = this.#renew();
    }, this.#timing.renewMs).unref();
  }

  async #renew(): Promise<void> {
    if (!this.#comment || !this.#texts || !this.#isFresh()) return;
    const sentAt = performance.now();
    const renewed = await this.#forge.editComment(this.#comment, this.#body(this.#texts.started, false)).then(
      () => true,
      () => false,
    );
    if (!this.#isFresh()) return;
    if (renewed) this.#renewedAt = sentAt;
    this.#renewLater();
  }
}
