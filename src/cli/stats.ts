import { extname } from 'node:path';
import { gatherStats } from '../app/gather-stats.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { UsageError } from '../core/errors.ts';
import { problemLines } from '../stats/data-gaps.ts';
import { formatStats, type StatsFormat } from '../stats/formats/format-stats.ts';
import { type CommandInput, STATS_PERIOD_OPTIONS, STATS_REPORT_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

const FORMAT_BY_ENDING: Readonly<Record<string, StatsFormat>> = {
  '.md': 'markdown',
  '.json': 'json',
  '.csv': 'csv',
  '.html': 'html',
  '.htm': 'html',
};

export async function statsCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions({ ...STATS_PERIOD_OPTIONS, ...STATS_REPORT_OPTIONS }, input.options, scope.env);
  const { output: file = '-', rows, perProject, sort } = options;
  const format = options.format ?? FORMAT_BY_ENDING[extname(file).toLowerCase()] ?? 'terminal';
  if ('rows' in input.options && format !== 'csv') throw new UsageError('--rows is for a CSV file. Add --format csv.');
  const layers = await readLayers(input.settings, scope);
  const output = await openOutput(file, scope);

  const report = await gatherStats({ ...options, urls: input.args }, layers, scope);
  await output.write(await formatStats(report, format, { ...output.style, rows, perProject, sort }));
  if (format !== 'terminal' || file !== '-') {
    for (const line of problemLines(report.problems)) scope.progress({ kind: 'warning', text: line });
  }
  if (file !== '-') scope.progress({ kind: 'note', text: `Wrote ${file}.` });
  return report.outcome === 'complete' ? EXIT.ok : EXIT.failed;
}
