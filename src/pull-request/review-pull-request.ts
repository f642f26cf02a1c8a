import { operatorSettings } from '../config/resolve.ts';
import type { Report, Usage } from '../core/report.ts';
import { LOCK_TIMING, pacedFor, RunLock } from './lock.ts';
import { CannotCommentError, isReadOnly, OutdatedError, type PullRequestRun } from './run.ts';
import { read } from './situation.ts';
import { takeTurn } from './take-turn.ts';

/** Brings a pull request up to date: reviews what is new, follows its threads, answers, and edits the summary. */
export async function reviewPullRequest(run: PullRequestRun): Promise<Report> {
  const { forge } = run;
  const scope = run;
  const { botAccounts, lockTimeout } = operatorSettings(run.layers);
  scope.progress({ kind: 'step', text: 'Reading the pull request' });
  const access = await forge.access();
  if (access.cannotComment !== null && !isReadOnly(run)) throw new CannotCommentError(access.cannotComment);

  const accounts = { self: access.self, botAccounts };
  const lock = new RunLock(forge, accounts, scope, pacedFor(access.capabilities, run.lockTiming ?? LOCK_TIMING));
  const deadline = performance.now() + lockTimeout * 1000;
  const outdated: Usage[] = [];
  try {
    for (;;) {
      scope.signal.throwIfAborted();
      const turn = await takeTurn({ run, lock, outdated }, await read(forge, access, accounts));
      if (turn.kind === 'done') return turn.report;
      if (turn.kind === 'outdated' && run.stopsWhenOutdated)
        throw new OutdatedError('The pull request changed meanwhile.');
      if (turn.kind === 'outdated') outdated.push(turn.usage);
      if (turn.kind === 'locked') {
        scope.progress({ kind: 'step', text: 'Waiting for another run on this pull request' });
        if (!(await lock.waitForOthers(deadline))) return turn.ifTimedOut;
      }
    }
  } finally {
    await lock.release();
  }
}
