import { Command, Option } from 'commander';
import { TARGET_OPTIONS } from '../app/review-options.ts';
import { flagName, type OptionSpec, type OptionTable, type RawOptions, variableName } from '../config/options.ts';
import { packageVersion } from '../core/package-files.ts';
import { CAP_OPTIONS, SERVICE_OPTIONS, TOTAL_CAP_OPTIONS } from '../service/options.ts';
import {
  CONFIG_OPTIONS,
  type CommandInput,
  DISMISS_OPTIONS,
  DISMISS_SETTINGS,
  DOCTOR_OPTIONS,
  EVAL_OPTIONS,
  FINDINGS_OPTIONS,
  FINDINGS_SETTINGS,
  HOOK_OPTIONS,
  INIT_OPTIONS,
  LEARN_MODEL_SETTINGS,
  LEARN_OPTIONS,
  MCP_OPTIONS,
  RESULT_OPTIONS,
  SETTING_GROUPS,
  STATS_MODEL_SETTINGS,
  STATS_PERIOD_OPTIONS,
  STATS_REPORT_OPTIONS,
} from './options.ts';
import { type CommandScope, EXIT, runCommand } from './run-command.ts';

/** Tables of options, by their heading in `--help`. */
type OptionGroups = Readonly<Record<string, OptionTable>>;

interface CommandSpec {
  readonly summary: string;
  readonly description: string;
  readonly argument?: readonly [name: string, help: string];
  readonly options: OptionGroups;
  readonly settings?: OptionGroups;
  /** The option with which `--help` shows how variables are named. */
  readonly example?: string;
  /** Imports the command's work only when it runs, so that `--help` is instant. Returns the exit code. */
  run(input: CommandInput, scope: CommandScope): Promise<number>;
}

const ALL_SETTINGS = { settings: SETTING_GROUPS, example: 'minConfidence' };

const COMMANDS: Readonly<Record<string, CommandSpec>> = {
  review: {
    summary: 'review this branch, a patch or a pull request',
    description:
      'Reviews the pull request of this CI job or at the URL and posts on it. Anywhere else it reviews this branch and its uncommitted work against the default branch.',
    argument: ['[url]', 'a pull or merge request'],
    options: { 'What to review': TARGET_OPTIONS, Result: RESULT_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./review.ts')).reviewCommand(input, scope),
  },
  findings: {
    summary: "list a pull request's open findings, or apply their suggestions",
    description:
      'Lists the findings that reviews have left open, for each account that posted them. It calls no model and writes nothing to the forge, so your own token will do. It exits 3 if no review has read the latest commit.',
    argument: ['[url]', "a pull or merge request (default: the CI job's, else this branch's)"],
    options: { Result: FINDINGS_OPTIONS },
    settings: { Settings: FINDINGS_SETTINGS },
    example: 'botAccounts',
    run: async (input, scope) => (await import('./findings.ts')).findingsCommand(input, scope),
  },
  dismiss: {
    summary: 'settle a finding of a local review, by its ID',
    description:
      'Settles findings and notes that need no fix. Later reviews of this branch count them, do not raise them again and do not fail on them, whatever the model or settings. With no ID it lists what is dismissed.',
    argument: ['[id...]', 'as the review shows it'],
    options: { Dismissal: DISMISS_OPTIONS },
    settings: { 'As in the review': DISMISS_SETTINGS },
    run: async (input, scope) => (await import('./dismiss.ts')).dismissCommand(input, scope),
  },
  mcp: {
    summary: 'serve reviews to a coding agent, over the Model Context Protocol',
    description:
      'Serves the tools review, findings and dismiss on standard input and output. Nothing is posted, and a caller can change no option. --max-cost and --token-budget hold for all reviews together, until the server is started again.',
    options: { Server: MCP_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./mcp.ts')).mcpCommand(input, scope),
  },
  demo: {
    summary: 'make an example repository and review it',
    description: 'Makes a small repository whose branch has a few defects, and reviews it with the configured model.',
    argument: ['[folder]', 'a new or empty folder (default: a temporary one)'],
    options: { Result: RESULT_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./demo.ts')).demoCommand(input, scope),
  },
  init: {
    summary: "add the review to this repository's CI",
    description: 'Adds the CI job and a commented .secondlook.yml, and says which token and variables to set.',
    options: { 'Set-up': INIT_OPTIONS },
    run: async (input, scope) => (await import('./init.ts')).initCommand(input, scope),
  },
  hook: {
    summary: 'review the commits of each git push',
    description:
      'Adds or removes a pre-push hook, which keeps the options given to install. It reviews the commits being pushed, and stops a push only for a finding, with --fail-on: an incomplete review or any failure only warns. An existing hook goes on working.',
    argument: [
      '<action...>',
      'install, uninstall, or run REMOTE URL, which the hook calls; it exits 20 to stop the push',
    ],
    options: { Hook: HOOK_OPTIONS },
    settings: SETTING_GROUPS,
    run: async (input, scope) => (await import('./hook.ts')).hookCommand(input, scope),
  },
  doctor: {
    summary: 'check git, the settings, the token and the models',
    description: 'Checks all that a review needs, with one tiny call to each model. It posts nothing.',
    argument: ['[url]', "a pull request or a project (default: the CI job's, else this repository's)"],
    options: { 'What to check': DOCTOR_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./doctor.ts')).doctorCommand(input, scope),
  },
  config: {
    summary: 'print each setting in force, and where it came from',
    description:
      "Prints the settings that hold for a file or folder, from the operator's file, shared files, the repository's and its folders' files, variables and flags. With a URL it reads a project's default branch or a pull request's target branch. Credentials are left out.",
    argument: ['[path]', 'a file or a folder (default: here), or a URL'],
    options: { 'What to show': CONFIG_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./config.ts')).configCommand(input, scope),
  },
  serve: {
    summary: 'watch pull requests as a service, with no CI job',
    description:
      'Reviews pull requests, checks fixes and answers replies as webhooks or --watch tell of them. SECONDLOOK_WEBHOOK_SECRET turns on /webhooks/<forge>, SECONDLOOK_DASHBOARD_TOKEN the dashboard, and DATABASE_URL uses PostgreSQL instead of the embedded database.',
    options: {
      Service: SERVICE_OPTIONS,
      'Spending caps for each project': CAP_OPTIONS,
      'Spending caps for all projects together': TOTAL_CAP_OPTIONS,
    },
    ...ALL_SETTINGS,
    async run(input, scope): Promise<number> {
      await (await import('../service/serve.ts')).serve(input, scope, process.stdout);
      return EXIT.ok;
    },
  },
  stats: {
    summary: 'report what past reviews found, what became of it and what it cost',
    description:
      'Reads the pull requests opened in a period, and reports how the findings were received, what they cost and how people review now. It needs only a token that can read.',
    argument: ['<project-url...>', "a project's or an owner's URL, or a pattern: acme/*, or acme/** with subgroups"],
    options: { Period: STATS_PERIOD_OPTIONS, Report: STATS_REPORT_OPTIONS },
    settings: { Connection: SETTING_GROUPS.Connection, 'With --classify': STATS_MODEL_SETTINGS },
    example: 'botAccounts',
    run: async (input, scope) => (await import('./stats.ts')).statsCommand(input, scope),
  },
  learn: {
    summary: 'turn dismissed findings into lessons for later reviews',
    description:
      "Reads the findings that the team dismissed, and adds a few lessons to .secondlook/lessons.md for you to edit and commit. For several projects it needs no clone, and proposes those that they share for the company's file. It writes nothing to the forge.",
    argument: ['<url...>', "a project's or an owner's URL, or a pattern such as acme/*"],
    options: { Lessons: LEARN_OPTIONS },
    settings: { Model: LEARN_MODEL_SETTINGS, Connection: SETTING_GROUPS.Connection },
    example: 'maxLessons',
    run: async (input, scope) => (await import('./learn.ts')).learnCommand(input, scope),
  },
  eval: {
    summary: 'measure a model or a setting on cases with known defects',
    description:
      'Reviews changes whose defects are known, has a model judge the comments, and reports what was found and what it cost. Limits such as --max-cost and --timeout hold for each review and each judgement.',
    options: { Evaluation: EVAL_OPTIONS },
    ...ALL_SETTINGS,
    run: async (input, scope) => (await import('./eval.ts')).evalCommand(input, scope),
  },
};

const program = new Command('secondlook')
  .description('Reviews a change, finds the defects its author would want to fix, and never blocks a merge.')
  .version(packageVersion())
  .configureOutput({
    outputError: (text, write) => write(`secondlook: ${text.replace(/^error: |\n(?=\()/g, ' ').trimStart()}`),
  })
  .exitOverride((error) => process.exit(error.exitCode === 0 ? EXIT.ok : EXIT.usage));

for (const [name, spec] of Object.entries(COMMANDS)) addCommand(name, spec);
void program.parseAsync();

function addCommand(
  name: string,
  { summary, description, argument, options, settings = {}, example, run }: CommandSpec,
): void {
  const command = program.command(name).summary(summary).description(description);
  if (argument) command.argument(...argument);
  addFlags(command, options);
  // The settings are many, so only the command that runs or shows its help gets their flags.
  let hasSettings = false;
  const addSettings = (): void => {
    if (!hasSettings) addFlags(command, settings);
    hasSettings = true;
  };
  command.on('beforeHelp', addSettings);
  program.hook('preSubcommand', (_, chosen) => (chosen === command ? addSettings() : undefined));
  if (example) {
    command.addHelpText('after', `\nEach option is also a variable: ${flagName(example)} is ${variableName(example)}.`);
  }
  command.action(() => {
    const input = { args: command.args, options: typedIn(command, options), settings: typedIn(command, settings) };
    return runCommand((scope) => run(input, scope));
  });
}

function addFlags(command: Command, groups: OptionGroups): void {
  for (const [heading, table] of Object.entries(groups)) {
    for (const [key, spec] of Object.entries(table)) {
      if (!spec.flag) continue;
      const { short, negated, value, repeatable, help } = spec.flag;
      const long = negated ? flagName(key).replace('--', '--no-') : flagName(key);
      const names = [short && `${short},`, long, value && `<${value}>`].filter(Boolean).join(' ');
      const option = new Option(names, `${help}${defaultNote(spec)}${repeatable ? '; repeatable' : ''}`);
      if (repeatable) option.argParser((next, earlier: string[] = []) => [...earlier, next]);
      command.addOption(option.helpGroup(`${heading}:`));
    }
  }
}

/** ` (default: 80)` for a text or a number. Switches, lists and unset values get no note. */
function defaultNote({ flag, default: value }: OptionSpec): string {
  const shown = flag?.shownDefault === undefined ? value : flag.shownDefault;
  return typeof shown === 'string' || typeof shown === 'number' ? ` (default: ${shown})` : '';
}

/** The options that were typed. Commander's own defaults are left out, since they would hide the variables. */
function typedIn(command: Command, groups: OptionGroups): RawOptions {
  const keys = Object.values(groups).flatMap((table) => Object.keys(table));
  const typed = keys.filter((key) => command.getOptionValueSource(key) === 'cli');
  return Object.fromEntries(typed.map((key) => [key, command.getOptionValue(key)]));
}
