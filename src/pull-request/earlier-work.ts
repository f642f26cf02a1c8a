import type { Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import type { Messages } from '../i18n/messages.ts';
import type { ReviewSession } from '../review/session.ts';
import type { History } from './markers/history.ts';
import type { Commits, Payload } from './markers/payloads.ts';

// All that following up and reviewing an increment need. None of it is a forge's, so a local review has it too.

/** A review session that can tell what has changed since an earlier one. */
export interface FollowedSession extends ReviewSession {
  /** Today's base and head. For work that is not committed, the head is a tree. */
  readonly commits: Commits;
  /**
   * What the author changed since then, without what came from upstream. Null when that patch is gone, or its version
   * of the file at `path`.
   */
  increment(since: Commits, path?: string): Promise<readonly ChangedFile[] | null>;
}

type Summary = Payload<'summary'>;

/** What earlier runs have left, whether in a pull request's markers or in the cache folder. */
export interface EarlierWork {
  readonly settings: Settings;
  readonly words: Messages['pullRequest'];
  readonly history: Pick<History, 'findings' | 'notes' | 'remarks'> & {
    readonly summary: {
      readonly payload: (Pick<Summary, 'reviewed' | 'verdicts' | 'overview' | 'briefing'> & Partial<Summary>) | null;
    } | null;
  };
}
