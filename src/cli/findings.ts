import { resolve } from 'node:path';
import { quote } from 'shlex';
import { isFixable } from '../app/apply-suggestions.ts';
import { findPullRequestToRead } from '../app/branch-pull-request.ts';
import { type OpenFindings, type ReviewedPullRequest, readOpenFindings } from '../app/open-findings.ts';
import { detectJob } from '../ci/detect-job.ts';
import { readLayers, readOptions } from '../config/load.ts';
import type { OptionValues } from '../config/options.ts';
import type { SettingsLayers } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import type { Report } from '../core/report.ts';
import { findCheckout, pathsFromHere } from '../git/checkout.ts';
import { ENGLISH } from '../i18n/en.ts';
import { formatReviews, leftOutLines, reviewHeading } from '../report/reviewers.ts';
import { type Run, withRun } from '../run/run.ts';
import { fixFindings, requireReviewedCommit } from './fix.ts';
import { type CommandInput, FINDINGS_OPTIONS } from './options.ts';
import { exitCode, logOutcome } from './outcome.ts';
import { type Output, openOutput } from './output.ts';
import type { CommandScope } from './run-command.ts';

type Options = OptionValues<typeof FINDINGS_OPTIONS>;

export async function findingsCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions(FINDINGS_OPTIONS, input.options, scope.env);
  const layers = await readLayers(input.settings, scope);
  const output = await openOutput(options.output, scope);
  const directory = resolve(scope.cwd, options.directory ?? '.');
  const found = await withRun(layers, scope, (run) =>
    readOpenFindings(run, () => findPullRequestToRead(run, input.args[0], directory), directory),
  );
  return showAndFix(found, options, output, scope);
}

/**
 * `review URL --fix` with a person's token, on a pull request that only others have reviewed: the person wants those
 * suggestions, and not a second review under their own name. Returns the exit code, or null where a review is meant.
 */
export async function fixFromEarlierReview(
  url: string,
  options: Options,
  layers: SettingsLayers,
  output: Output,
  scope: CommandScope,
): Promise<number | null> {
  if (await detectJob(scope.env)) return null;
  const directory = resolve(scope.cwd, options.directory ?? '.');
  const found = await withRun(layers, scope, (run) =>
    readOpenFindings(run, () => findPullRequestToRead(run, url, directory), directory, {
      isWanted: (read) => isOthersReview(run, read),
    }),
  );
  return found && showAndFix(found, options, output, scope);
}

/** Whether a person would add a review of their own to other accounts' reviews. Says what happens next. */
function isOthersReview(run: Run, { reviewers, access, pullRequest }: ReviewedPullRequest): boolean {
  const { id, login, isBot } = access.self;
  // A named account is an earlier one of the reviewer's, unless it is the author who names it.
  const isSuccessor = id !== pullRequest.author?.id && reviewers.some(({ standing }) => standing === 'named');
  if (isBot || isSuccessor || reviewers.some((reviewer) => reviewer.id === id)) return false;
  const isReviewed = reviewers.some(({ standing }) => standing !== 'stranger');
  const text = isReviewed
    ? `Another account has reviewed this pull request, so --fix takes its findings and posts nothing. For a review of your own as ${login}, add --full.`
    : `Nobody has reviewed this pull request yet, so this run does, and posts as ${login}. With --dry-run it would post nothing.`;
  run.progress({ kind: 'note', text });
  return isReviewed;
}

async function showAndFix(found: OpenFindings, options: Options, output: Output, scope: CommandScope): Promise<number> {
  const { report, reviews } = found;
  const { format } = options;
  const directory = resolve(scope.cwd, options.directory ?? '.');
  const locate = format === 'lines' ? await pathsFromHere(await findCheckout(directory, scope), scope) : undefined;
  await output.write(await formatReviews(report, reviews, format, { ...output.style, locate }));

  const isInLog = format === 'terminal' && options.output === undefined;
  if (!isInLog) {
    const headings = reviews.map(({ reviewers = [] }) => reviewHeading(reviewers, ENGLISH));
    for (const text of [...headings, ...leftOutLines(report, ENGLISH)]) scope.progress({ kind: 'note', text });
    logOutcome(report, scope);
  }
  if (options.fix) await fix(found, directory, scope);
  return exitCode(report, options);
}

/** With nobody to ask, only the suggestions of accounts that were named are applied. */
async function fix(
  { report, reviews, encodings }: OpenFindings,
  directory: string,
  scope: CommandScope,
): Promise<void> {
  await requireReviewedCommit(report, directory, scope);
  const isNamed = ({ reviewers = [] }: Report): boolean => reviewers.some(({ standing }) => standing === 'named');
  const allowed = process.stdin.isTTY ? reviews : reviews.filter(isNamed);
  const refused = reviews.filter((review) => !allowed.includes(review) && review.findings.some(isFixable));
  if (refused.length > 0) {
    const flags = refused.flatMap(({ reviewers = [] }) => reviewers.map((it) => `--bot-accounts ${quote(it.account)}`));
    const advice = `there is no terminal to ask at. If you trust the account, add ${flags.join(' or ')}.`;
    if (!allowed.some(({ findings }) => findings.some(isFixable)))
      throw new UsageError(`--fix changed nothing: ${advice}`);
    scope.progress({ kind: 'warning', text: `Some suggestions are left out: ${advice}` });
  }
  await fixFindings(allowed, directory, scope, { encodings });
}
