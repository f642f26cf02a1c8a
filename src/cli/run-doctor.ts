import picocolors from 'picocolors';
import * as z from 'zod';
import type { Diagnosis } from '../app/doctor/diagnosis.ts';
import { examine } from '../app/doctor/examine.ts';
import { parseOptions } from '../config/parse-options.ts';
import { readLayers } from '../config/read-layers.ts';
import { text } from '../config/value-types.ts';
import { plural } from '../i18n/format.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { withRun } from '../run/run.ts';
import { DOCTOR_OPTIONS } from './doctor.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

/** `secondlook doctor`, from its typed options to its exit code. */
export async function runDoctor(
  url: string | undefined,
  typed: Readonly<Record<string, unknown>>,
  typedSettings: Readonly<Record<string, unknown>>,
  scope: CommandScope,
): Promise<number> {
  const { directory = '.' } = parseOptions(z.object({ directory: text.optional() }), DOCTOR_OPTIONS, typed, scope.env);
  const output = await openOutput(undefined, scope);
  const { green, yellow, red, bold } = picocolors.createColors(output.style.colour);
  const marks = { ok: green('✓'), warning: yellow('!'), misconfigured: red('✗'), unreachable: red('✗') };
  const statuses: Array<Diagnosis['status']> = [];

  await withRun(await readLayers(typedSettings, scope), scope, async (run) => {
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
