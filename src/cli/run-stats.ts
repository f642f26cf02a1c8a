import { extname } from 'node:path';
import * as z from 'zod';
import { gatherStats } from '../app/gather-stats.ts';
import { parseOptions } from '../config/parse-options.ts';
import { readLayers } from '../config/read-layers.ts';
import { choice, onOrOff, text, wholeNumber } from '../config/value-types.ts';
import { UsageError } from '../core/errors.ts';
import { CSV_ROWS } from '../stats/csv.ts';
import { problemLines } from '../stats/data-gaps.ts';
import { formatStats, STATS_FORMATS, type StatsFormat } from '../stats/format-stats.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';
import { STATS_OPTIONS } from './stats.ts';

const statsOptions = z
  .object({
    since: text,
    until: text,
    baselineSince: text,
    baselineUntil: text,
    format: choice(STATS_FORMATS),
    output: text,
    perProject: onOrOff,
    rows: choice(CSV_ROWS),
    classify: onOrOff,
    afterMerge: onOrOff,
    afterMergeDays: wholeNumber(1, 3650),
  })
  .partial();

const FORMAT_BY_ENDING: Readonly<Record<string, StatsFormat>> = {
  '.md': 'markdown',
  '.json': 'json',
  '.csv': 'csv',
  '.html': 'html',
  '.htm': 'html',
};

/** `secondlook stats`, from its typed options to its exit code. */
export async function runStats(
  urls: readonly string[],
  typed: Readonly<Record<string, unknown>>,
  typedSettings: Readonly<Record<string, unknown>>,
  scope: CommandScope,
): Promise<number> {
  const options = parseOptions(statsOptions, STATS_OPTIONS, typed, scope.env);
  const { output: file = '-', rows = 'figures', perProject = false } = options;
  const format = options.format ?? FORMAT_BY_ENDING[extname(file).toLowerCase()] ?? 'terminal';
  if ('rows' in typed && format !== 'csv') throw new UsageError('--rows is for a CSV file. Add --format csv.');
  const layers = await readLayers(typedSettings, scope);
  const output = await openOutput(file, scope);

  const report = await gatherStats({ ...options, urls }, layers, scope);
  await output.write(await formatStats(report, format, { ...output.style, rows, perProject }));
  if (format !== 'terminal' || file !== '-') {
    for (const line of problemLines(report.problems)) scope.progress({ kind: 'warning', text: line });
  }
  if (file !== '-') scope.progress({ kind: 'note', text: `Wrote ${file}.` });
  return report.outcome === 'complete' ? EXIT.ok : EXIT.failed;
}
