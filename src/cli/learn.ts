import { relative } from 'node:path';
import { type Learning, learnLessons } from '../app/learn-lessons.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { ServiceError } from '../core/errors.ts';
import { plural } from '../i18n/format.ts';
import type { Exclusion } from '../learn/dismissals.ts';
import { listLessons } from '../learn/lessons-file.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { countOf } from '../stats/measures.ts';
import { day } from '../stats/period.ts';
import { type CommandInput, LEARN_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

const EXCLUSIONS: Readonly<Record<Exclusion, string>> = {
  'not-the-team': 'that nobody on the team dismissed in words',
  'not-a-model': 'from checks, rules or linters, which their own settings switch off',
  'never-send': 'in files that no model may see',
};

export async function learnCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const [url = ''] = input.args;
  const options = readOptions(LEARN_OPTIONS, input.options, scope.env);
  const output = await openOutput(undefined, scope);
  const learning = await learnLessons({ ...options, url }, await readLayers(input.settings, scope), scope);
  const { added, failures } = learning;

  const lines = [...whatWasRead(learning), ...result(learning, relative(scope.cwd, learning.file), options.dryRun)];
  const blocks = added.length > 0 ? [listLessons(added), ...lines] : lines;
  await output.write(terminalSafe(`${blocks.join('\n')}\n`));
  if (failures.length > 0) throw new ServiceError(`${failures.join(' ')} Lessons may be missing: run again.`);
  return EXIT.ok;
}

function whatWasRead({ pullRequests, period, dismissals, fresh, excluded, usage }: Learning): string[] {
  const found = plural(dismissals.length, 'dismissed finding') + (fresh < dismissals.length ? `, ${fresh} new` : '');
  const leftOut = Object.entries(EXCLUSIONS).flatMap(([kind, why]) => {
    const count = countOf(excluded, (each) => each === kind);
    return count > 0 ? [`Left out ${plural(count, 'finding')} ${why}.`] : [];
  });
  const cost = usage.costUsd === null ? 'cost unknown' : `$${usage.costUsd.toFixed(4)}`;
  const spent = `${plural(usage.calls, 'model call')}, ${plural(usage.inputTokens + usage.outputTokens, 'token')}, ${cost}.`;
  return [
    `Read ${plural(pullRequests, 'pull request')} opened since ${day(period.since)}: ${found}.`,
    ...leftOut,
    ...(usage.calls > 0 ? [spent] : []),
  ];
}

function result({ added, heldBack, fresh, failures }: Learning, file: string, dryRun: boolean): string[] {
  if (added.length === 0) {
    if (failures.length > 0) return [];
    return [fresh === 0 ? 'Nothing new to learn.' : 'The model drew no new lesson from them.'];
  }
  const lessons = plural(added.length, 'lesson');
  return [
    dryRun
      ? `Would add ${lessons} to ${file}.`
      : `Added ${lessons} to ${file}. A model wrote this: check it against the threads, then commit it.`,
    ...(heldBack > 0 ? [`Held back ${plural(heldBack, 'lesson')}: run again, or raise --max-lessons.`] : []),
  ];
}
