import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { FinishedReview } from '../app/review-local.ts';
import { TARGET_OPTIONS } from '../app/review-options.ts';
import { runReview } from '../app/run-review.ts';
import { detectJob } from '../ci/detect-job.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { type OptionValues, option } from '../config/options.ts';
import { operatorSettings, type SettingsLayers, withOverrides } from '../config/resolve.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import type { Finding } from '../core/finding.ts';
import { isIncomplete } from '../core/report.ts';
import { DEFAULT_LOCAL_MODEL } from '../engines/local/defaults.ts';
import { hasModel } from '../engines/model-spec.ts';
import { findCheckout, pathsFromHere } from '../git/checkout.ts';
import { reasonText } from '../i18n/reasons.ts';
import { formatReport } from '../report/format-report.ts';
import type { CodeFrame } from '../report/terminal/terminal-finding.ts';
import { type CommandInput, RESULT_OPTIONS } from './options.ts';
import { exitCode, logOutcome } from './outcome.ts';
import { openOutput } from './output.ts';
import { NoAnswerError, withQuestions } from './questions.ts';
import type { CommandScope } from './run-command.ts';

/** All options of `review`. The URL is an argument, so it has no flag and no variable. */
const REVIEW_OPTIONS = { url: option({ type: (t) => t.text }), ...TARGET_OPTIONS, ...RESULT_OPTIONS };

const MAX_PATCH_BYTES = 100 * 1024 * 1024;
const PLAIN = { colour: false, columns: 100 };

export async function reviewCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions(REVIEW_OPTIONS, { ...input.options, url: input.args[0] }, scope.env);
  const { format } = options;
  const layers = await readLayers(input.settings, scope);
  const output = await openOutput(options.output, scope);
  const patch = options.patch === undefined ? undefined : await readPatch(options.patch, scope.cwd);
  if (options.fix && options.url !== undefined && isPlainRemote(options)) {
    const { fixFromEarlierReview } = await import('./findings.ts');
    const code = await fixFromEarlierReview(options.url, options, layers, output, scope);
    if (code !== null) return code;
  }

  // The local model is not offered for a pull request: a model that posts must be a deliberate choice.
  const mayOffer = !options.preview && options.url === undefined;
  const finished = await runReview(
    { ...options, patch },
    mayOffer ? await offerLocalModel(layers, scope) : layers,
    scope,
  );
  const { report, code, encodings = [] } = finished;

  const locate =
    format === 'lines' ? await pathsFromHere(await findCheckout(options.directory ?? '.', scope), scope) : undefined;
  await output.write(await formatReport(report, format, { ...output.style, excerpt: codeFrames(code), locate }));
  const isInLog = format === 'terminal' && options.output === undefined;
  if (!isInLog) logOutcome(report, scope);
  await showInJob(finished, isInLog, scope);
  if (options.fix) {
    const { fixFindings, requireReviewedCommit } = await import('./fix.ts');
    const directory = resolve(scope.cwd, options.directory ?? '.');
    if (finished.isPullRequest) await requireReviewedCommit(report, directory, scope);
    await fixFindings(report, directory, scope, { encodings });
  }
  if (report.summaryUrl && (!isInLog || options.fix))
    scope.progress({ kind: 'note', text: `Summary: ${report.summaryUrl}` });
  return exitCode(report, options);
}

/** Gives the terminal's report the code around each finding. */
export function codeFrames(code: FinishedReview['code']): (finding: Finding) => CodeFrame | null {
  return ({ id }) => {
    const lines = code.get(id);
    return lines ? { startLine: 1, lines } : null;
  };
}

/** Whether no option asks for a review of one's own, or names something else to review. */
function isPlainRemote(options: OptionValues<typeof TARGET_OPTIONS>): boolean {
  const { full, dryRun, preview, base, head, staged, patch, path } = options;
  return ![full, dryRun, preview, base, head, staged, patch, path?.length].some(Boolean);
}

async function readPatch(file: string, cwd: string): Promise<Uint8Array> {
  const read = async (): Promise<Uint8Array | null> => {
    if (file === '-') return readAtMost(process.stdin, MAX_PATCH_BYTES);
    const path = resolve(cwd, file);
    const stats = await stat(path);
    // Collecting a stream takes twice the memory, but a pipe has no size.
    if (!stats.isFile()) return readAtMost(createReadStream(path), MAX_PATCH_BYTES);
    return stats.size > MAX_PATCH_BYTES ? null : readFile(path);
  };
  const bytes = await read().catch((error: unknown) => {
    throw new UsageError(`Cannot read the patch (${errorMessage(error)}). Check the path.`);
  });
  if (!bytes) throw new UsageError('The patch is over 100 MB. Review it in parts.');
  return bytes;
}

/** At a terminal with no model configured, asks whether to use the local one. Nothing is downloaded without a yes. */
async function offerLocalModel(layers: SettingsLayers, scope: CommandScope): Promise<SettingsLayers> {
  const settings = operatorSettings(layers);
  const isPersonThere = process.stdin.isTTY && process.stderr.isTTY && !scope.env.CI;
  if (!isPersonThere || settings.model.length > 0 || hasModel(settings, scope.env)) return layers;
  const { name, approximateBytes } = DEFAULT_LOCAL_MODEL;
  const question = `No model is configured. Secondlook can run one on this machine, so that no code leaves it:
  ${name}, a download of about ${(approximateBytes / 1e9).toFixed(1)} GB the first time.
Use it? Otherwise only the checks run. (--model local or --model none skips this question.) [y/N] `;
  const answer = await withQuestions(scope, (ask) => ask(question)).catch((error: unknown) => {
    if (error instanceof NoAnswerError) return 'no';
    throw error;
  });
  return /^y(es)?$/i.test(answer) ? withOverrides(layers, { model: ['local'] }) : layers;
}

/**
 * Puts on the CI job's own page what the pull request cannot show: findings that were not posted, and a failure that
 * a non-blocking job would hide. Runners read their commands from stderr too, which keeps stdout for the result.
 */
async function showInJob({ report, unposted }: FinishedReview, isInLog: boolean, scope: CommandScope): Promise<void> {
  const hasFailed = isIncomplete(report);
  if (unposted === undefined && !hasFailed) return;
  const page = (await detectJob(scope.env).catch(() => null))?.page;
  const print = (line: string): void => void process.stderr.write(`${line}\n`);
  scope.pauseProgress();
  if (hasFailed && page) print(page.warn(`Outcome: ${report.outcome}. ${report.reason ?? ''}`));
  if (unposted === undefined) return;

  if (!isInLog) print(await formatReport(report, 'terminal', PLAIN));
  if (!page) return;
  for (const line of [page.warn(reasonText(unposted)), ...report.findings.map(page.annotate)]) print(line);
  const { sanitiseInline } = await import('../report/sanitise.ts');
  const summary = `> ${sanitiseInline(reasonText(unposted, report.language))}\n\n${await formatReport(report, 'markdown', PLAIN)}`;
  try {
    const line = await page.addSummary(summary);
    if (line !== null) print(line);
  } catch (error) {
    scope.progress({ kind: 'warning', text: `Cannot write the job's summary (${errorMessage(error)}).` });
  }
}
