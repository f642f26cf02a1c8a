import { TARGET_OPTIONS } from '../app/review-options.ts';
import {
  filterOptions,
  type OptionTable,
  oneOf,
  option,
  type RawOptions,
  switchOption,
  textOption,
} from '../config/options.ts';
import { type HelpGroup, SETTING_OPTIONS, SETTINGS, type Setting } from '../config/settings.ts';
import { SEVERITIES } from '../core/severity.ts';
import { RANKINGS } from '../stats/ranking.ts';

// The commands' options. `--help` loads this file, so it imports no code that does a command's work.

/** What was typed on the command line. Variables and defaults are not in it. */
export interface CommandInput {
  readonly args: readonly string[];
  /** The command's own options. */
  readonly options: RawOptions;
  readonly settings: RawOptions;
}

export const REPORT_FORMATS = ['terminal', 'markdown', 'json', 'sarif', 'codequality', 'lines'] as const;
const HOOK_FORMATS = ['terminal', 'lines'] as const;
const STATS_FORMATS = ['terminal', 'markdown', 'json', 'csv', 'html'] as const;
const CSV_ROWS = ['figures', 'pull-requests', 'threads'] as const;
const EVAL_FORMATS = ['terminal', 'markdown', 'json'] as const;
const CONFIG_FORMATS = ['terminal', 'json'] as const;
const LEARN_FORMATS = ['terminal', 'json'] as const;
export const PIPELINES = ['auto-devops', 'none', 'other'] as const;

const until = textOption('date', 'last day, included', { shownDefault: 'now' });
const reportOutput = textOption('file', 'write the report here instead of to standard output');

export const RESULT_OPTIONS = {
  format: option({
    type: (t) => t.choice(REPORT_FORMATS),
    default: 'terminal',
    flag: { value: 'format', help: oneOf(REPORT_FORMATS), shownDefault: null },
  }),
  output: textOption('file', 'write the result here instead of to standard output'),
  fix: switchOption('apply the suggestions to the work tree'),
  failOn: option({
    type: (t) => t.choice(SEVERITIES),
    flag: { value: 'severity', help: 'exit 1 when a finding is at least this serious' },
  }),
  exitZero: switchOption('exit 0 instead of 3 when the review is partial or failed'),
};

export const HOOK_OPTIONS = {
  directory: TARGET_OPTIONS.directory,
  failOn: option({
    type: (t) => t.choice(SEVERITIES),
    flag: { value: 'severity', help: 'stop the push when an open finding is at least this serious' },
  }),
  format: option({
    type: (t) => t.choice(HOOK_FORMATS),
    default: 'terminal',
    flag: { value: 'format', help: oneOf(HOOK_FORMATS), shownDefault: null },
  }),
  force: switchOption('use a hook folder that others share, or lose edits of our hook'),
};

export const FINDINGS_OPTIONS = {
  directory: TARGET_OPTIONS.directory,
  ...RESULT_OPTIONS,
  fix: switchOption('apply the suggestions; with no terminal to ask at, only those of --bot-accounts'),
};

export const MCP_OPTIONS = {
  directory: textOption('dir', 'the folder that callers cannot leave', { short: '-C', shownDefault: 'here' }),
};

export const DISMISS_OPTIONS = {
  reason: textOption('text', 'why it needs no fix; JSON reports repeat it'),
  undo: switchOption('take the dismissals back'),
  directory: TARGET_OPTIONS.directory,
};

export const DISMISS_SETTINGS = { cacheDir: SETTINGS.cacheDir, config: SETTING_OPTIONS.config };

export const DOCTOR_OPTIONS = { directory: TARGET_OPTIONS.directory };

export const CONFIG_OPTIONS = {
  directory: TARGET_OPTIONS.directory,
  project: textOption('project', "a project's path, or the URL of a project or a pull request", {
    shownDefault: "this clone's",
  }),
  format: option({
    type: (t) => t.choice(CONFIG_FORMATS),
    default: 'terminal',
    flag: { value: 'format', help: oneOf(CONFIG_FORMATS), shownDefault: null },
  }),
};

export const INIT_OPTIONS = {
  directory: TARGET_OPTIONS.directory,
  forge: SETTINGS.forge,
  model: SETTINGS.model,
  language: SETTINGS.language,
  caFile: SETTINGS.caFile,
  pipeline: option({
    type: (t) => t.choice(PIPELINES),
    flag: { value: 'kind', help: `on GitLab with no .gitlab-ci.yml, what runs today: ${oneOf(PIPELINES)}` },
  }),
  yes: switchOption('ask nothing, and take the defaults', { short: '-y' }),
};

export const STATS_PERIOD_OPTIONS = {
  since: textOption('date', 'first day: 2026-04-01, 2026-04, 30d or 12w', { shownDefault: '90 days back' }),
  until,
  baselineSince: textOption('date', 'also compare with the time from this day, before adoption'),
  baselineUntil: textOption('date', "the baseline's last day", { shownDefault: 'up to --since' }),
};

export const STATS_REPORT_OPTIONS = {
  format: option({
    type: (t) => t.choice(STATS_FORMATS),
    flag: { value: 'format', help: oneOf(STATS_FORMATS), shownDefault: "by --output's ending, else terminal" },
  }),
  output: reportOutput,
  sort: option({
    type: (t) => t.choice(RANKINGS),
    default: 'acted-on',
    flag: { value: 'figure', help: `rank several projects by ${oneOf(RANKINGS)}` },
  }),
  perProject: switchOption('in the terminal, also show each project in full'),
  rows: option({
    type: (t) => t.choice(CSV_ROWS),
    default: 'figures',
    flag: { value: 'kind', help: `of the CSV: ${oneOf(CSV_ROWS)}` },
  }),
  classify: switchOption('have a model label the threads whose end is unclear'),
  afterMerge: switchOption('do not fetch the history to look for later reverts and fixes', { negated: true }),
  afterMergeDays: option({
    type: (t) => t.wholeNumber(1, 3650),
    default: 30,
    flag: { value: 'n', help: 'for how long after a merge a revert or fix counts' },
  }),
};

export const LEARN_OPTIONS = {
  directory: option({
    type: (t) => t.text,
    default: '.',
    flag: { short: '-C', value: 'dir', help: 'your clone, when one project is given', shownDefault: 'here' },
  }),
  since: textOption('date', 'pull requests opened from: 2026-04-01, 2026-04, 30d or 12w', {
    shownDefault: '90 days back',
  }),
  until,
  maxLessons: option({
    type: (t) => t.wholeNumber(1),
    default: 5,
    flag: { value: 'n', help: 'most new lessons for one file in one run' },
  }),
  outputDir: textOption('dir', "where the projects' and the company's files are written", {
    shownDefault: 'secondlook-lessons; for one project, its clone',
  }),
  shareDetails: switchOption("let a company lesson keep its projects' paths and code, and link to their threads"),
  format: option({
    type: (t) => t.choice(LEARN_FORMATS),
    default: 'terminal',
    flag: { value: 'format', help: oneOf(LEARN_FORMATS), shownDefault: null },
  }),
  dryRun: switchOption('print the new lessons and write no file'),
};

export const EVAL_OPTIONS = {
  cases: textOption('file', 'your own cases, in JSON or YAML', { shownDefault: 'the built-in npm cases' }),
  case: option({ type: (t) => t.listOf(t.text), flag: { value: 'id', repeatable: true, help: 'only this case' } }),
  against: option({
    type: (t) => t.listOf(t.text),
    flag: { value: 'file', repeatable: true, help: 'also measure this config file, or an earlier JSON report' },
  }),
  judgeModel: textOption('spec', 'the model that judges the comments, or none', { shownDefault: 'the first --model' }),
  jobs: option({ type: (t) => t.wholeNumber(1), default: 2, flag: { value: 'n', help: 'cases at once' } }),
  results: textOption('dir', 'where finished work is kept, to resume from', { shownDefault: 'in the cache' }),
  fresh: switchOption('reuse no earlier result'),
  record: textOption('dir', "keep the models' answers here"),
  replay: textOption('dir', 'take the answers from a recording; needs no model'),
  format: option({
    type: (t) => t.choice(EVAL_FORMATS),
    default: 'terminal',
    flag: { value: 'format', help: oneOf(EVAL_FORMATS), shownDefault: null },
  }),
  output: reportOutput,
};

/** The settings that `--help` lists first in their group, most used first. Others follow in the table's order. */
const LISTED_FIRST: ReadonlyArray<keyof typeof SETTINGS> = [
  ...(['context', 'depth', 'language', 'minConfidence', 'minSeverity', 'maxComments', 'importSarif', 'link'] as const),
  ...(['forge', 'forgeUrl', 'botAccounts'] as const),
  ...(['maxCost', 'tokenBudget', 'timeout', 'concurrency', 'lookupRounds', 'lookupsPerRound', 'maxFileBytes'] as const),
  ...([
    'maxFiles',
    'maxChangedLines',
    'maxThreads',
    'maxPrCost',
    'maxPrTokens',
    'lockTimeout',
    'fetchBudgetMb',
  ] as const),
];

/** The flags of the settings, by their heading in `--help`. */
export const SETTING_GROUPS = {
  Review: settingsIn('Review'),
  Models: settingsIn('Models'),
  Connection: settingsIn('Connection'),
  Limits: settingsIn('Limits'),
};

const { verifyModel: _, ...oneModel } = SETTING_GROUPS.Models;
const { neverSend, maxCost, tokenBudget, timeout, concurrency } = SETTINGS;

export const STATS_MODEL_SETTINGS = { ...oneModel, neverSend, maxCost, tokenBudget, timeout, concurrency };

export const LEARN_MODEL_SETTINGS = {
  ...oneModel,
  language: textOption('language', 'language of the lessons', { shownDefault: "the repository's, else en" }),
  ...{ neverSend, maxCost, tokenBudget, timeout, concurrency },
};

export const FINDINGS_SETTINGS = {
  ...filterOptions(SETTING_GROUPS.Connection, (_, key) => !key.startsWith('jira')),
  botAccounts: option({
    type: SETTINGS.botAccounts.type,
    flag: { value: 'login', repeatable: true, help: 'an account whose findings you trust' },
  }),
  language: textOption('language', 'language of the fixed wording', { shownDefault: "the repository's, else en" }),
};

function settingsIn(group: HelpGroup): OptionTable {
  const settings = filterOptions<Setting>(SETTING_OPTIONS, ({ flag }) => flag?.group === group);
  const first = LISTED_FIRST.filter((key) => key in settings).map((key) => [key, SETTINGS[key]]);
  return { ...Object.fromEntries(first), ...settings };
}
