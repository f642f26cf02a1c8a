import { createReadStream } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import * as z from 'zod';
import { runReview } from '../app/run-review.ts';
import { parseOptions } from '../config/parse-options.ts';
import { readLayers } from '../config/read-layers.ts';
import { choice, onOrOff, text } from '../config/value-types.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import type { Finding } from '../core/finding.ts';
import { isIncomplete, type Report } from '../core/report.ts';
import { SEVERITIES } from '../core/severity.ts';
import { plural } from '../i18n/format.ts';
import { hasOpenFinding } from '../report/digest.ts';
import { formatReport, REPORT_FORMATS } from '../report/format-report.ts';
import type { Excerpt } from '../report/terminal/terminal-finding.ts';
import { offerLocalModel } from './offer-local-model.ts';
import { openOutput } from './output.ts';
import { REVIEW_COMMAND_OPTIONS } from './review.ts';
import { type CommandScope, EXIT } from './run-command.ts';
import { showInJob } from './show-in-job.ts';

const reviewOptions = z
  .object({
    url: text,
    directory: text,
    base: text,
    head: text,
    staged: onOrOff,
    patch: text,
    dryRun: onOrOff,
    full: onOrOff,
    preview: onOrOff,
    format: choice(REPORT_FORMATS),
    output: text,
    fix: onOrOff,
    failOn: choice(SEVERITIES),
    exitZero: onOrOff,
  })
  .partial();

const MAX_PATCH_BYTES = 100 * 1024 * 1024;

/** `secondlook review`, from its typed options to its exit code. */
export async function reviewAndPrint(
  typed: Readonly<Record<string, unknown>>,
  typedSettings: Readonly<Record<string, unknown>>,
  scope: CommandScope,
): Promise<number> {
  const options = parseOptions(reviewOptions, REVIEW_COMMAND_OPTIONS, typed, scope.env);
  const { format = 'terminal' } = options;
  const layers = await readLayers(typedSettings, scope);
  const output = await openOutput(options.output, scope);
  const patch = options.patch === undefined ? undefined : await readPatch(options.patch, scope.cwd);

  // A pull request is posted on, so its model is a deliberate choice.
  const mayOffer = !options.preview && options.url === undefined;
  const finished = await runReview(
    { ...options, patch },
    mayOffer ? await offerLocalModel(layers, scope) : layers,
    scope,
  );
  const { report, code, encodings = [] } = finished;

  const excerpt = ({ id }: Finding): Excerpt | null => {
    const lines = code.get(id);
    return lines ? { startLine: 1, lines } : null;
  };
  await output.write(await formatReport(report, format, { ...output.style, excerpt }));
  if (format !== 'terminal' || options.output !== undefined) tellOutcome(report, scope);
  await showInJob(finished, { isInLog: format === 'terminal' && options.output === undefined }, scope);
  if (options.fix) {
    const { fixFindings, requireReviewedCommit } = await import('./fix.ts');
    const directory = resolve(scope.cwd, options.directory ?? '.');
    if (finished.isPullRequest) await requireReviewedCommit(report, directory, scope);
    await fixFindings(report, directory, scope, { encodings });
  }
  return exitCode(report, options);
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

/** When the result goes to a file or a program, the log must still say how the run ended. */
function tellOutcome({ outcome, reason, findings }: Report, scope: CommandScope): void {
  const count = plural(findings.length, 'open finding');
  const kind = isIncomplete({ outcome }) ? 'warning' : 'note';
  scope.progress({ kind, text: `Outcome: ${outcome}, ${count}${reason === null ? '' : `. ${reason}`}` });
}

function exitCode(report: Report, { failOn, exitZero }: z.output<typeof reviewOptions>): number {
  if (isIncomplete(report) && !exitZero) return EXIT.failed;
  return failOn && hasOpenFinding(report, failOn) ? EXIT.findings : EXIT.ok;
}
