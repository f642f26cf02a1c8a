import picocolors from 'picocolors';
import { type ConfigReport, showConfig } from '../app/show-config.ts';
import type { ExplainedSetting, Origin } from '../config/explain.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { UsageError } from '../core/errors.ts';
import { isUrl } from '../forges/selection.ts';
import { messagesFor } from '../i18n/messages.ts';
import { logSafeJson, terminalSafe } from '../report/terminal-text.ts';
import { withRun } from '../run/run.ts';
import { CONFIG_OPTIONS, type CommandInput } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

interface Row {
  /** Empty for a list's later entries. */
  readonly key: string;
  readonly value: string;
  readonly from: string;
  readonly isDefault: boolean;
}

/** A longer value pushes its origin to the right, and leaves the other rows aligned. */
const MAX_VALUE_COLUMNS = 44;

export async function configCommand(
  { args: [argument], options, settings }: CommandInput,
  scope: CommandScope,
): Promise<number> {
  const { directory = '.', format, project } = readOptions(CONFIG_OPTIONS, options, scope.env);
  const isAddress = argument !== undefined && isUrl(argument);
  if (isAddress && project !== undefined) throw new UsageError('Both the URL and --project name a project. Give one.');
  const request = isAddress
    ? { path: undefined, project: argument, directory }
    : { path: argument, project, directory };
  const output = await openOutput(undefined, scope);
  const report = await withRun(await readLayers(settings, scope), scope, (run) => showConfig(run, request));
  await output.write(format === 'json' ? logSafeJson(report) : formatConfig(report, output.style.colour));
  return EXIT.ok;
}

/** What was set comes last, where a terminal leaves it in sight. */
function formatConfig(report: ConfigReport, colour: boolean): string {
  const { bold, dim, yellow } = picocolors.createColors(colour);
  const groups = report.settings.map(rowsOf);
  const rows = groups.flat();
  const keyColumns = Math.max(...rows.map(({ key }) => key.length));
  const valueColumns = Math.min(MAX_VALUE_COLUMNS, Math.max(...rows.map(({ value }) => value.length)));
  const line = ({ key, value, from }: Row): string =>
    `  ${key.padEnd(keyColumns)}  ${terminalSafe(value).padEnd(valueColumns)}  ${dim(terminalSafe(from))}`;
  const section = (heading: string, isDefault: boolean): string[] => {
    const own = groups.filter(([first]) => first?.isDefault === isDefault).flat();
    return own.length === 0 ? [] : [bold(heading), ...own.map(line), ''];
  };
  const notices = report.notices.map(({ kind, detail }) => `${messagesFor('en').notice[kind]}: ${detail}`);
  const remarks = [...notices, ...report.warnings].map((text) => `${yellow('!')} ${terminalSafe(text)}`);
  return `${[...section('Defaults', true), ...section('Set', false), terminalSafe(subjectOf(report)), ...remarks].join('\n')}\n`;
}

function subjectOf({ path, project, readFrom, file }: ConfigReport): string {
  const where = `Settings for ${path || 'the root'}${project ? ` of ${project}` : ''}${readFrom ? `, from ${readFrom}` : ''}.`;
  const facts = [
    file?.ignored && 'It is ignored.',
    file?.neverSent && 'No model sees it.',
    file && file.encoding !== 'utf-8' && `It is read as ${file.encoding}.`,
  ];
  return [where, ...facts.filter(Boolean)].join(' ');
}

function rowsOf(setting: ExplainedSetting): Row[] {
  const { key, locked } = setting;
  const lock = locked ? ', locked' : '';
  if ('value' in setting) {
    const { value, from, cappedBy } = setting;
    const cap = cappedBy ? `, lowered to ${cappedBy}` : '';
    return [
      {
        key,
        value: textOf(value),
        from: originText(from) + cap + lock,
        isDefault: from.layer === 'defaults' && !locked,
      },
    ];
  }
  if (setting.entries.length === 0) return [{ key, value: '-', from: `default${lock}`, isDefault: !locked }];
  return setting.entries.map(({ name, value, from }, index) => ({
    key: index === 0 ? key : '',
    value: name === undefined ? textOf(value) : `${textOf(name)}: ${textOf(value)}`,
    from: originText(from) + lock,
    isDefault: false,
  }));
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).join(', ') || '-';
  if (value === null) return '-';
  return typeof value === 'string' && !value.includes('\n') ? value : JSON.stringify(value);
}

function originText({ layer, name, match }: Origin): string {
  if (match) return `${name}, projects: ${match.join(', ')}`;
  return layer === 'config' ? `${name} (operator)` : (name ?? 'default');
}
