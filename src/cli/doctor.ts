import picocolors from 'picocolors';
import { type Diagnosis, examine } from '../app/doctor.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { plural } from '../i18n/format.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { withRun } from '../run/run.ts';
import { type CommandInput, DOCTOR_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

export async function doctorCommand(
  { args: [url], options, settings }: CommandInput,
  scope: CommandScope,
): Promise<number> {
  const { directory = '.' } = readOptions(DOCTOR_OPTIONS, options, scope.env);
  const output = await openOutput(undefined, scope);
  const { green, yellow, red, bold } = picocolors.createColors(output.style.colour);
  const marks = { ok: green('✓'), warning: yellow('!'), misconfigured: red('✗'), unreachable: red('✗') };
  const statuses: Array<Diagnosis['status']> = [];

  await withRun(await readLayers(settings, scope), scope, async (run) => {
    for await (const { status, topic, text } of examine(run, { url, directory })) {
      statuses.push(status);
      await output.write(`${marks[status]} ${bold(topic.padEnd(8))} ${terminalSafe(run.masker.mask(text))}\n`);
    }
  });
  const failures = statuses.filter((status) => status !== 'ok' && status !== 'warning').length;
  await output.write(failures === 0 ? '\nNo check failed.\n' : `\n${plural(failures, 'check')} failed.\n`);
  if (statuses.includes('misconfigured')) return EXIT.usage;
  return failures === 0 ? EXIT.ok : EXIT.failed;
}
