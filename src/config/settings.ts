import { homedir } from 'node:os';
import { join } from 'node:path';
import type { ZodType } from 'zod';
import type { Environment } from '../core/run-scope.ts';
import { SEVERITIES } from '../core/severity.ts';
import { defaultsOf, type Flag, type OptionSpec, type OptionValues, oneOf } from './options.ts';

const CONTEXTS = ['diff', 'files', 'repo'] as const;
const DEPTHS = ['quick', 'standard', 'thorough'] as const;
const REASONING_EFFORTS = ['none', 'low', 'medium', 'high'] as const;
export const FORGE_KINDS = ['gitlab', 'github', 'azure', 'bitbucket', 'bitbucket-dc', 'gitea'] as const;
export const CHECK_NAMES = [
  'encoding',
  'line-endings',
  'conflict-markers',
  'secrets',
  'invisible-characters',
  'syntax',
  'large-binary',
] as const;
export const DEFAULT_MAX_COST_USD = 5;
export const DEFAULT_IDLE_SECONDS = 300;

/** How the values of several layers become one. `MERGE_RULES` in `resolve.ts` defines each. */
export type MergeRule = 'append' | 'always-append' | 'append-with-file' | 'operator-last' | 'repository-last' | 'map';

export type HelpGroup = 'Review' | 'Models' | 'Connection' | 'Limits';

export interface Setting<Value = unknown> extends OptionSpec<Value> {
  readonly default: Value;
  /** The rule for a list or a map. Without one, the highest layer's value replaces the others. */
  readonly merge?: MergeRule;
  /** Makes this setting the ceiling of another, whichever layer sets that. `levels` go from low to high. */
  readonly caps?: { readonly key: string; readonly levels: readonly unknown[] };
  /** The text that editors show from the JSON Schema. */
  readonly description?: string;
  readonly flag?: Flag & { readonly group: HelpGroup };
}

/** The settings that a repository's `.secondlook.yml` may set, as may the operator. */
export const REPOSITORY_SETTINGS = {
  language: setting({
    type: (t) => t.text,
    default: 'en',
    description: 'The language of the comments: a tag such as ja, or a name.',
    flag: { group: 'Review', value: 'language', help: 'language of the comments' },
  }),
  authorLanguages: setting({
    type: (t) => t.mapOf(t.text),
    default: {},
    merge: 'map',
    description: "Languages by the login of a pull request's author.",
  }),
  context: setting({
    type: (t) => t.choice(CONTEXTS),
    default: 'repo',
    description: 'How much code the model may read.',
    flag: { group: 'Review', value: 'level', help: oneOf(CONTEXTS) },
  }),
  depth: setting({
    type: (t) => t.choice(DEPTHS),
    default: 'standard',
    description: 'How many calls are spent on finding and verifying.',
    flag: { group: 'Review', value: 'depth', help: oneOf(DEPTHS) },
  }),
  minConfidence: setting({
    type: (t) => t.wholeNumber(0, 100),
    default: 80,
    description: 'The least confidence that makes a comment.',
    flag: { group: 'Review', value: '0-100', help: 'least confidence to comment' },
  }),
  minSeverity: setting({
    type: (t) => t.choice(SEVERITIES),
    default: 'minor',
    description: 'The least severity that makes a comment.',
    flag: { group: 'Review', value: 'severity', help: oneOf(SEVERITIES) },
  }),
  maxComments: setting({
    type: (t) => t.wholeNumber(0),
    default: 10,
    description: 'The most new comments in one run.',
    flag: { group: 'Review', value: 'n', help: 'most new comments in one run' },
  }),
  guide: setting({
    type: (t) => t.onOrOff,
    default: true,
    description: 'Whether the summary has a guide for the reviewer.',
    flag: { group: 'Review', negated: true, help: 'leave out the guide for the reviewer' },
  }),
  ignore: setting({
    type: (t) => t.names,
    default: [],
    merge: 'operator-last',
    description: 'Paths to leave out, written as in .gitignore.',
  }),
  skipTargetBranches: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Globs of target branches whose pull requests are not reviewed.',
  }),
  skipAuthors: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Logins whose pull requests are not reviewed.',
  }),
  skipLabels: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'A pull request with one of these labels is not reviewed.',
  }),
  onlyLabels: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'If any are given, only a pull request with one of these labels is reviewed.',
  }),
  trustedUsers: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Logins that may give commands and dismiss findings, beside members and the author.',
  }),
  resolveOnPost: setting({
    type: (t) => t.autoAlwaysOrNever,
    default: 'auto',
    description: 'Whether our threads are posted resolved. auto: when open threads would block the merge.',
  }),
  encodings: setting({
    type: (t) => t.listOf(t.entry({ paths: t.paths, encoding: t.encoding })),
    default: [],
    merge: 'repository-last',
    description: 'Files that are not UTF-8.',
  }),
  instructions: setting({
    type: (t): ZodType<readonly Instruction[]> =>
      t.listOf(t.entryOrText({ paths: t.paths.default(['**']), text: t.text })),
    default: [],
    merge: 'append-with-file',
    description: 'Guidelines for the model.',
  }),
  rules: setting({
    type: (t) =>
      t.listOf(
        t.entry({
          id: t.text,
          paths: t.paths,
          pattern: t.pattern,
          message: t.text,
          severity: t.choice(SEVERITIES).default('minor'),
        }),
      ),
    default: [],
    merge: 'append',
    description: 'Patterns to report on added lines, with no model.',
  }),
  checks: setting({
    type: (t) => t.switches(CHECK_NAMES),
    default: {},
    merge: 'map',
    description: 'Set a built-in check to false to switch it off.',
  }),
};

/** Every setting. Those declared here cost money, run a program or let data out, so only the operator may set them. */
export const SETTINGS = {
  ...REPOSITORY_SETTINGS,

  /** The models that find defects. They are one choice, so a higher layer replaces the list. */
  model: setting({
    type: (t) => t.listOf(t.text),
    default: [],
    flag: {
      group: 'Models',
      value: 'spec',
      repeatable: true,
      help: 'such as anthropic:ID, ollama:ID, claude-code, local or none',
    },
  }),
  verifyModel: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Models', value: 'spec', help: 'the model that checks each finding' },
  }),
  fallbackModel: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Models', value: 'spec', help: 'takes over on outages and rate limits' },
  }),
  baseUrl: setting({
    type: (t) => t.httpUrl,
    default: null,
    flag: { group: 'Models', value: 'url', help: 'the server of compatible: models' },
  }),
  /** Headers for a gateway, by provider and then by name. `${NAME}` in a value stands for that variable. */
  headers: setting({
    type: (t) => t.mapOf(t.headers),
    default: {},
    merge: 'map',
  }),
  passEnv: setting({
    type: (t) => t.listOf(t.text),
    default: [],
    merge: 'append',
    flag: { group: 'Models', value: 'name', repeatable: true, help: 'a variable to hand to command: models' },
  }),
  reasoningEffort: setting({
    type: (t) => t.choice(REASONING_EFFORTS),
    default: null,
    flag: { group: 'Models', value: 'effort', help: oneOf(REASONING_EFFORTS) },
  }),
  temperature: setting({
    type: (t) => t.amount,
    default: null,
    flag: { group: 'Models', value: 'n', help: 'sent only when set' },
  }),
  /** Prices in US dollars for a million tokens, by model name such as `anthropic:claude-sonnet-5-5`. */
  prices: setting({
    type: (t) => t.mapOf(t.entry({ input: t.amount, output: t.amount, cachedInput: t.amount.optional() })),
    default: {},
    merge: 'map',
  }),
  contextWindow: setting({
    type: (t) => t.wholeNumber(1024),
    default: null,
    flag: { group: 'Models', value: 'tokens', help: "the model's window, where it is not known" },
  }),
  maxOutputTokens: setting({
    type: (t) => t.wholeNumber(1),
    default: null,
    flag: { group: 'Models', value: 'tokens', help: 'the longest answer' },
  }),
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
  cache: setting({
    type: (t) => t.onOrOff,
    default: true,
    flag: { group: 'Models', negated: true, help: 'ask again instead of reusing answers kept on disk' },
  }),
  trace: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Models', value: 'dir', help: 'save every prompt and answer as sent' },
  }),

  neverSend: setting({
    type: (t) => t.closedPaths,
    default: [],
    merge: 'always-append',
    flag: { group: 'Review', value: 'glob', repeatable: true, help: 'paths that no model may see' },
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
    flag: { group: 'Connection', value: 'kind', help: oneOf(FORGE_KINDS) },
  }),
  forgeUrl: setting({
    type: (t) => t.httpUrl,
    default: null,
    flag: { group: 'Connection', value: 'url', help: "the forge's root; the only place the token is sent" },
  }),
  caFile: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Connection', value: 'file', help: 'a private certificate authority, as PEM' },
  }),
  botAccounts: setting({
    type: (t) => t.names,
    default: [],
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
    defaultIn: (env) => join(env.XDG_CACHE_HOME || join(env.HOME || homedir(), '.cache'), 'secondlook'),
    flag: { group: 'Connection', value: 'dir', help: 'for repositories, answers and models' },
  }),
  cacheSizeMb: setting({
    type: (t) => t.amount,
    default: 5000,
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

/** What flags, variables and a library's caller can give: every setting, and the operator's file. */
export const SETTING_OPTIONS = {
  ...SETTINGS,
  config: setting({
    type: (t) => t.text,
    default: null,
    flag: { group: 'Connection', value: 'file', help: "the operator's settings, as YAML" },
  }),
};

export interface Settings extends OptionValues<typeof SETTINGS> {}
export interface RepositorySettings extends OptionValues<typeof REPOSITORY_SETTINGS> {}

export type CustomRule = Settings['rules'][number];
export type Link = Settings['link'][number];
export type Price = Settings['prices'][string];
export type ForgeKind = (typeof FORGE_KINDS)[number];
export type CheckName = (typeof CHECK_NAMES)[number];

interface Instruction {
  readonly paths: readonly string[];
  readonly text: string;
  /** The repository's file that holds the instruction. The operator's have none. */
  readonly file?: string;
}

export function defaultSettings(env: Environment): Settings {
  return defaultsOf(SETTINGS, env);
}

/** Gives a setting the type that its schema yields, with null if that is its default. */
function setting<Value, const Default extends Value | null>(
  spec: Omit<Setting<Value>, 'default'> & { readonly default: Default },
): Setting<Value | Extract<Default, null>> {
  return spec as Setting<Value>;
}
