import { readLayers, readOptions } from '../config/load.ts';
import { evaluate } from '../eval/evaluate.ts';
import { formatEvalReport } from '../eval/format-eval-report.ts';
import { type CommandInput, EVAL_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

export async function evalCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions(EVAL_OPTIONS, input.options, scope.env);
  const layers = await readLayers(input.settings, scope);
  const output = await openOutput(options.output, scope);
  const report = await evaluate(options, layers, scope);
  await output.write(formatEvalReport(report, options.format, output.style));
  return report.outcome === 'complete' ? EXIT.ok : EXIT.failed;
}
