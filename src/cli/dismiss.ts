import { type Dismissal, dismissFindings } from '../app/dismiss-findings.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { type CommandInput, DISMISS_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

export async function dismissCommand({ args: ids, ...input }: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions(DISMISS_OPTIONS, input.options, scope.env);
  const output = await openOutput(undefined, scope);
  const dismissals = await dismissFindings({ ...options, ids }, await readLayers(input.settings, scope), scope);
  const lines = dismissals.map((each) =>
    options.undo ? `Open again: ${line(each, null)}` : `Dismissed: ${line(each, each.reason)}`,
  );
  if (dismissals.length === 0)
    lines.push('Nothing is dismissed on this branch. To dismiss a finding: secondlook dismiss ID');
  else if (!options.undo) lines.push('To take one back: secondlook dismiss --undo ID');
  await output.write(terminalSafe(`${lines.join('\n')}\n`));
  return EXIT.ok;
}

function line({ shortId, finding: { path, startLine, title } }: Dismissal, reason: string | null): string {
  return `${shortId} ${path}:${startLine} ${title}${reason === null ? '' : ` (${reason})`}`.replace(/\s+/g, ' ');
}
