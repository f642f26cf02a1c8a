import { settingsReader } from '../config/repository-layers.ts';
import { operatorSettings } from '../config/resolve.ts';
import type { RepositorySettings } from '../config/settings.ts';
import type { Finding } from '../core/finding.ts';
import type { Reason } from '../core/reason.ts';
import type { Report } from '../core/report.ts';
import type { Budget } from '../engines/budget.ts';
import type { Checkout } from '../git/checkout.ts';
import { type LocalSelection, openLocalChange } from '../git/local-change.ts';
import { reviewWithMemory } from '../memory/review-with-memory.ts';
import { openReview, type ReviewSession } from '../review/session.ts';
import type { Run } from '../run/run.ts';
import { runInClone } from './project-layers.ts';
import { UntrackedFiles } from './untracked-files.ts';

interface LocalReview {
  readonly selection: LocalSelection;
  readonly directory: string;
  /** The globs of `--path`. */
  readonly paths?: readonly string[];
  readonly preview: boolean;
  /** Reviews all of the change again, and asks the model again too. */
  readonly full?: boolean;
  readonly budget?: Budget;
  readonly clone?: Checkout;
}

export interface FinishedReview {
  readonly report: Report;
  /** The masked lines of each finding's file, by finding id, where they are at hand. */
  readonly code: ReadonlyMap<string, readonly string[]>;
  /** How the files were decoded, which `--fix` must know to compare their lines. */
  readonly encodings?: RepositorySettings['encodings'];
  /** The findings are about a pull request's head, which the work tree need not hold. */
  readonly isPullRequest?: boolean;
  /** Why nothing was posted, in an outsider's CI job. */
  readonly unposted?: Reason;
}

export async function reviewLocal(
  given: Run,
  { selection, directory, paths, preview, full = false, budget, clone }: LocalReview,
): Promise<FinishedReview> {
  const { run, shared } = await runInClone(given, clone ?? directory);
  run.progress({ kind: 'step', text: 'Reading the change' });
  const source = await openLocalChange(
    { ...selection, paths },
    directory,
    operatorSettings(run.layers),
    run,
    (rules, committed) => settingsReader(run.layers, rules, shared, committed),
  );
  const untracked = new UntrackedFiles(source, run);
  const session = await openReview(run, untracked.source, {
    reader: source.reader,
    mayCacheAnswers: !full,
    mayUseThread: true,
    preview,
    budget,
  });
  try {
    const announce = (isReviewed: boolean): Promise<void> => untracked.announce(session, isReviewed);
    const reviewed = await reviewWithMemory(session, selection, { source, full, announce });
    const report = { ...reviewed, notices: [...reviewed.notices, ...untracked.notices()] };
    const code = await codeOfFindings(session, report.findings);
    if (selection.kind !== 'push' || !source.patch) return { report, code, encodings: session.settings.encodings };
    const { pushReport } = await import('../memory/pushed-findings.ts');
    return { report: await pushReport(session, source.patch, selection.pushed, report), code };
  } finally {
    await session.close();
  }
}

async function codeOfFindings(
  { change, context }: ReviewSession,
  findings: readonly Finding[],
): Promise<Map<string, readonly string[]>> {
  const code = new Map<string, readonly string[]>();
  for (const { id, path, side } of findings) {
    const file = change.files.find((changed) => changed.path === path);
    if (file?.kind !== 'text' || !context.maySend(file)) continue;
    const view = await context.view(file);
    const lines = side === 'new' ? view.newLines : view.oldLines;
    if (lines) code.set(id, lines);
  }
  return code;
}
