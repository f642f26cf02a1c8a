import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ZodType } from 'zod';
import type { RuleOwner } from '../core/finding.ts';
import type { Environment } from '../core/run-scope.ts';
import { MODEL_SETTINGS } from './model-settings.ts';
import { defaultsOf, type OptionValues, oneOf } from './options.ts';
import { type CHECK_NAMES, CONTEXTS, REPOSITORY_SETTINGS } from './repository-settings.ts';
import { setting } from './setting.ts';

export { CHECK_NAMES, type CustomRule, REPOSITORY_SETTINGS } from './repository-settings.ts';
export type { HelpGroup, Setting } from './setting.ts';

export const FORGE_KINDS = ['gitlab', 'github', 'azure', 'bitbucket', 'bitbucket-dc', 'gitea'] as const;
export const DEFAULT_MAX_COST_USD = 5;
export const DEFAULT_IDLE_SECONDS = 300;

/** The keys that name other files. They are read relative to the file that holds them, so they have no flag. */
export const FILE_KEYS = {
  extends: setting({
    type: (t) => t.listOf(t.sharedFile),
    default: [],
    description: 'Shared settings on the default branch of another repository: PROJECT or PROJECT:PATH.',
  }),
  guidelines: setting({
    type: (t) => t.markdownFiles,
    default: [],
    merge: 'append',
    byFolder: 'paths',
    description: 'Markdown files of guidelines, relative to this file.',
  }),
  lessons: setting({
    type: (t) => t.markdownFiles,
    default: [],
    merge: 'append',
    byFolder: 'paths',
    description: 'Markdown files of lessons, relative to this file.',
  }),
};

/** Keys that would get round a lock on another, and so are locked with it. */
const LOCKED_WITH: Readonly<Record<string, string>> = {
  language: 'authorLanguages',
  guidelines: 'instructions',
  instructions: 'guidelines',
};

function withSynonyms(keys: readonly string[]): string[] {
  return [...new Set([...keys, ...keys.flatMap((key) => LOCKED_WITH[key] ?? [])])];
}

/** Every setting. Those declared here cost money, run a program or let data out, so only the operator may set them. */
export const SETTINGS = {
  ...REPOSITORY_SETTINGS,
  ...MODEL_SETTINGS,

  concurrency: setting({
    type: (t) => t.wholeNumber(1, 64),
    default: 4,
    flag: { group: 'Limits', value: 'n', help: 'model calls at once' },
  }),
  tokenBudget: setting({
    type: (t) => t.wholeNumber(1),
    default: 1_000_000,
    flag: { group: 'Limits', value: 'n', help: 'for one run' },
  }),
  /** The cost limit of a run. Null applies the default limit, and does not insist that a model has a price. */
  maxCost: setting({
    type: (t) => t.amount,
    default: null,
    flag: { group: 'Limits', value: 'usd', shownDefault: DEFAULT_MAX_COST_USD, help: 'for one run' },
  }),
  timeout: setting({
    type: (t) => t.seconds,
    default: 900,
    flag: { group: 'Limits', value: 'seconds', help: 'for one run' },
  }),
  /** How long a stream may be silent. Null lets the default grow with `timeout`, which a slow model's user raises. */
  idleTimeout: setting({
    type: (t) => t.seconds,
    default: null,
    flag: {
      group: 'Limits',
      value: 'seconds',
      shownDefault: DEFAULT_IDLE_SECONDS,
      help: "for a model's silent stream",
    },
  }),
  lookupRounds: setting({
    type: (t) => t.wholeNumber(0, 20),
    default: 3,
    flag: { group: 'Limits', value: 'n', help: 'times a model may ask for more code' },
  }),
  lookupsPerRound: setting({
    type: (t) => t.wholeNumber(1, 100),
    default: 12,
    flag: { group: 'Limits', value: 'n', help: 'look-ups served each time' },
  }),

  maxContext: setting({
    type: (t) => t.choice(CONTEXTS),
    default: 'repo',
    caps: { key: 'context', levels: CONTEXTS },
    flag: {
      group: 'Review',
      value: 'level',
      shownDefault: null,
      help: 'the most context that a repository may ask for',
    },
  }),
  locked: setting({
    type: (t): ZodType<readonly string[]> =>
      t.keysAmong([...Object.keys(SETTINGS), ...Object.keys(FILE_KEYS)]).transform(withSynonyms),
    default: [],
    merge: 'always-append',
    flag: { group: 'Review', value: 'key', repeatable: true, help: 'a key that no repository may set' },
  }),
  allowExtends: setting({
    type: (t) => t.projectGlobs,
    default: [],
    merge: 'append',
    flag: { group: 'Review', value: 'glob', repeatable: true, help: 'projects whose files extends: may name' },
  }),
  /** A model can be talked into quoting what it reads, and a finding cites its rule. */
  quoteShared: setting({
    type: (t) => t.onOrOff,
    default: false,
    flag: { group: 'Review', help: "use shared files' texts on public and outsiders' pull requests too" },
  }),
  link: setting({
    type: (t) => t.listOf(t.link),
    default: [],
    merge: 'append',
    flag: {
      group: 'Review',
      value: 'name=source',
      repeatable: true,
      help: 'let the model read another repository: NAME=URL_OR_PATH[#REF]',
    },
  }),
  importSarif: setting({
    type: (t) => t.listOf(t.text),
    default: [],
    merge: 'append',
    flag: { group: 'Review', value: 'file', repeatable: true, help: "add another linter's SARIF report" },
  }),
  tickets: setting({
    type: (t) => t.onOrOff,
    default: true,
    flag: { group: 'Review', negated: true, help: 'read no ticket that a pull request names' },
  }),
  ticketProjects: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    flag: { group: 'Review', value: 'glob', repeatable: true, help: 'other projects whose tickets may be read' },
  }),
  restrictedTickets: setting({
    type: (t) => t.onOrOff,
    default: false,
    flag: { group: 'Review', help: 'also read tickets that some readers cannot open' },
  }),
  jiraUrl: setting({
    type: (t) => t.httpUrl,
    default: null,
    isPerProcess: true,
    flag: { group: 'Connection', value: 'url', help: "Jira's root; the only place JIRA_TOKEN is sent" },
  }),
  jiraProjects: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    flag: { group: 'Connection', value: 'key', repeatable: true, help: 'a Jira project whose tickets may be read' },
  }),

  forge: setting({
    type: (t) => t.choice(FORGE_KINDS),
    default: null,
    isPerProcess: true,
    flag: { group: 'Connection', value: 'kind', help: oneOf(FORGE_KINDS) },
  }),
  forgeUrl: setting({
    type: (t) => t.httpUrl,
    default: null,
    isPerProcess: true,
    flag: { group: 'Connection', value: 'url', help: "the forge's root; the only place the token is sent" },
  }),
  caFile: setting({
    type: (t) => t.text,
    default: null,
    isPerProcess: true,
    flag: { group: 'Connection', value: 'file', help: 'a private certificate authority, as PEM' },
  }),
  botAccounts: setting({
    type: (t) => t.names,
    default: [],
    isPerProcess: true,
    merge: 'append',
    flag: {
      group: 'Connection',
      value: 'login',
      repeatable: true,
      help: 'an earlier account of ours whose comments still count',
    },
  }),
  lockTimeout: setting({
    type: (t) => t.seconds,
    default: 1200,
    flag: { group: 'Limits', value: 'seconds', help: 'to wait for another run on the same pull request' },
  }),
  maxThreads: setting({
    type: (t) => t.wholeNumber(0),
    default: 40,
    flag: { group: 'Limits', value: 'n', help: "over a pull request's life" },
  }),
  maxPrCost: setting({
    type: (t) => t.amount,
    default: 20,
    flag: { group: 'Limits', value: 'usd', help: "over a pull request's life" },
  }),
  maxPrTokens: setting({
    type: (t) => t.wholeNumber(1),
    default: 5_000_000,
    flag: { group: 'Limits', value: 'n', help: "over a pull request's life" },
  }),

  cacheDir: setting({
    type: (t) => t.text,
    default: '~/.cache/secondlook',
    isPerProcess: true,
    defaultIn: (env) => join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'secondlook'),
    flag: { group: 'Connection', value: 'dir', help: 'for repositories, answers and models' },
  }),
  cacheSizeMb: setting({
    type: (t) => t.amount,
    default: 5000,
    isPerProcess: true,
    flag: { group: 'Limits', value: 'mb', help: 'of cached repositories' },
  }),
  fetchBudgetMb: setting({
    type: (t) => t.amount,
    default: 40,
    flag: { group: 'Limits', value: 'mb', help: 'to download for searches and history' },
  }),
  maxFileBytes: setting({
    type: (t) => t.wholeNumber(1),
    default: 1024 * 1024,
    flag: { group: 'Limits', value: 'n', help: 'larger files are named and left out' },
  }),
  maxFiles: setting({
    type: (t) => t.wholeNumber(1),
    default: 3000,
    flag: { group: 'Limits', value: 'n', help: 'a larger change is refused' },
  }),
  maxChangedLines: setting({
    type: (t) => t.wholeNumber(1),
    default: 100_000,
    flag: { group: 'Limits', value: 'n', help: 'a larger change is refused' },
  }),
};

/** The service's caps for the projects of one entry of `projects`. They replace the options of `serve` so named. */
export const PROJECT_CAPS = {
  maxDailyCost: setting({ type: (t) => t.amount, default: null }),
  maxMonthlyCost: setting({ type: (t) => t.amount, default: null }),
  maxDailyTokens: setting({ type: (t) => t.wholeNumber(0), default: null }),
  maxMonthlyTokens: setting({ type: (t) => t.wholeNumber(0), default: null }),
};

/** What flags, variables and a library's caller can give: every setting, and the operator's file. */
export const SETTING_OPTIONS = {
  ...SETTINGS,
  config: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Connection', value: 'file', help: "the operator's settings, as YAML" },
  }),
};

/** A Markdown file that `guidelines` or `lessons` names. */
export interface RulesDocument {
  /** What a prompt or a comment may call it: a relative path, or `PROJECT:PATH` for a shared file. */
  readonly name: string;
  readonly owner: RuleOwner;
  /** Not yet masked. */
  readonly text: string;
  /** The folder that it holds for, with a final slash. Without one, it holds everywhere. */
  readonly folder?: string;
  /** The globs of the entry of `projects` that names it. */
  readonly projects?: readonly string[];
  /** Where an operator's file is on disk. Never for a prompt or a comment. */
  readonly localPath?: string;
}

/** The settings whose value may differ from one folder to the next. */
export type FolderSettings = Pick<RepositorySettings, 'context' | 'depth' | 'minConfidence' | 'minSeverity' | 'checks'>;

/** The settings that one value of a flag, a variable or a library's option can give. */
export interface PlainSettings extends OptionValues<typeof SETTINGS> {}

export interface Settings extends PlainSettings, OptionValues<typeof PROJECT_CAPS> {
  readonly guidelines: readonly RulesDocument[];
  readonly lessons: readonly RulesDocument[];
  /** What holds in each folder that has values of its own, by its path with a final slash. See `settingsAt`. */
  readonly folders?: Readonly<Record<string, FolderSettings>>;
}

export interface RepositorySettings extends OptionValues<typeof REPOSITORY_SETTINGS> {}

export type Link = Settings['link'][number];
export type Price = Settings['prices'][string];
export type ForgeKind = (typeof FORGE_KINDS)[number];
export type CheckName = (typeof CHECK_NAMES)[number];

export function defaultSettings(env: Environment): Settings {
  return { ...defaultsOf(SETTINGS, env), ...defaultsOf(PROJECT_CAPS, env), guidelines: [], lessons: [] };
}
