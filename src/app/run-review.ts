import { resolve } from 'node:path';
import { detectJob } from '../ci/detect-job.ts';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { reasonOf, ServiceError, UsageError } from '../core/errors.ts';
import { maskReason } from '../core/reason.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Budget } from '../engines/budget.ts';
import type { Checkout } from '../git/checkout.ts';
import { asDiskFailure } from '../git/git.ts';
import type { LocalSelection } from '../git/local-change.ts';
import type { PushedCommits } from '../git/pushed-commits.ts';
import { unstartedReport } from '../i18n/reasons.ts';
import { type Run, withRun } from '../run/run.ts';
import { type FinishedReview, reviewLocal } from './review-local.ts';
import type { ReviewTarget } from './review-options.ts';

/** A target, with what only our own commands can ask for. */
interface Target extends ReviewTarget {
  /** The commits that the pre-push hook reviews. */
  readonly pushed?: PushedCommits;
  /** Reviews the work tree even in a CI job, so that nothing can be posted. */
  readonly isLocal?: boolean;
  /** A budget that several local reviews share. */
  readonly budget?: Budget;
  /** The repository as it was read earlier. Its remote then chooses the entries of `projects`, and not today's. */
  readonly clone?: Checkout;
}

/** Reviews a target. It throws for wrong usage and on abort; a failure of git, the forge or a model is in the report. */
export function runReview(target: Target, layers: SettingsLayers, scope: RunScope): Promise<FinishedReview> {
  return withRun(layers, scope, async (run) => {
    try {
      return await reviewTarget(run, target);
    } catch (thrown) {
      scope.signal.throwIfAborted();
      const error = asDiskFailure(thrown);
      if (error instanceof UsageError) throw new UsageError(run.masker.mask(error.message));
      if (!(error instanceof ServiceError)) throw error;
      const reason = maskReason(reasonOf(error), run.masker.mask);
      return { report: unstartedReport('failed', reason, operatorSettings(layers).language), code: new Map() };
    }
  });
}

async function reviewTarget(run: Run, target: Target): Promise<FinishedReview> {
  const { url, path: paths = [], dryRun = false, full = false, preview = false } = target;
  const selection = localSelection(target);
  const job = selection === null && !target.isLocal ? await detectJob(run.env) : null;
  const subject = url === undefined ? await job?.subject() : { address: url, outsider: null };
  if (!subject) {
    const directory = resolve(run.cwd, target.directory ?? '.');
    return reviewLocal(run, {
      selection: selection ?? { kind: 'branch' },
      directory,
      paths,
      full,
      preview,
      budget: target.budget,
      clone: target.clone,
    });
  }
  if (paths.length > 0) {
    throw new UsageError(
      "--path narrows a local review only, since a pull request's summary speaks for all of it. Check its branch out and add --base, or list paths under ignore.",
    );
  }
  const { language } = operatorSettings(run.layers);
  if ('skip' in subject) return { report: unstartedReport('skipped', subject.skip, language), code: new Map() };

  const [{ findPullRequest }, { reviewRemote, reviewForOutsider }] = await Promise.all([
    import('./find-forge.ts'),
    import('./review-remote.ts'),
  ]);
  const checkout = resolve(run.cwd, target.directory ?? job?.checkout ?? '.');
  const address = await findPullRequest(run, subject.address, job, checkout);
  const review = { address, checkout, dryRun, full, preview };
  const finished = subject.outsider
    ? await reviewForOutsider(run, review, subject.outsider)
    : { report: await reviewRemote(run, review) };
  return { ...finished, code: new Map(), isPullRequest: true };
}

function localSelection({ url, base, head, staged, patch, pushed }: Target): LocalSelection | null {
  if (pushed) return { kind: 'push', pushed };
  const named = Object.entries({
    'a pull request URL': url,
    [base === undefined ? '--head' : '--base']: base ?? head,
    '--staged': staged || undefined,
    '--patch': patch,
  })
    .filter(([, value]) => value !== undefined)
    .map(([name]) => name);
  if (named.length > 1) throw new UsageError(`Both ${named[0]} and ${named[1]} say what to review. Give one of them.`);

  if (base !== undefined || head !== undefined) return { kind: 'range', base: base ?? null, head: head ?? null };
  if (patch !== undefined) return { kind: 'patch', bytes: typeof patch === 'string' ? Buffer.from(patch) : patch };
  return staged ? { kind: 'staged' } : null;
}
