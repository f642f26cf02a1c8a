import { type OptionValues, oneOf, option, textOption } from '../config/options.ts';

// `secondlook --help` loads this file, so it imports none of the service's code.

const LOG_LEVELS = ['debug', 'info', 'warn', 'error'] as const;

export const SERVICE_OPTIONS = {
  host: option({ type: (t) => t.text, default: '127.0.0.1', flag: { value: 'address', help: 'to listen on' } }),
  port: option({ type: (t) => t.port, default: 8080, flag: { value: 'port', help: 'to listen on' } }),
  dataDir: textOption('dir', 'for the embedded database', { shownDefault: '~/.local/share/secondlook' }),
  watch: option({
    type: (t) => t.listOf(t.text),
    default: [],
    flag: {
      value: 'project',
      repeatable: true,
      help: 'poll this project or owner, or a pattern: acme/*, or acme/** with subgroups',
    },
  }),
  watchInterval: option({ type: (t) => t.seconds, default: 30, flag: { value: 'seconds', help: 'between polls' } }),
  jobs: option({
    type: (t) => t.wholeNumber(0, 100),
    default: 4,
    flag: { value: 'n', help: 'pull requests at once in this process; 0 only takes events' },
  }),
  debounce: option({
    type: (t) => t.amount.refine((value) => value <= 3600, 'must be at most 3600'),
    default: 2,
    flag: { value: 'seconds', help: 'to wait for further pushes' },
  }),
  maxAttempts: option({
    type: (t) => t.wholeNumber(1, 10),
    default: 5,
    flag: { value: 'n', help: 'before a failing job is dead' },
  }),
  retryDelay: option({
    type: (t) => t.seconds,
    default: 30,
    flag: { value: 'seconds', help: 'before the first retry; each is 4 times longer' },
  }),
  takeover: option({
    type: (t) => t.seconds,
    default: 60,
    flag: { value: 'seconds', help: "before a silent worker's job goes to another" },
  }),
  shutdownGrace: option({
    type: (t) => t.wholeNumber(0, 86_400),
    default: 20,
    flag: { value: 'seconds', help: 'for running jobs to end after SIGTERM' },
  }),
  retentionDays: option({
    type: (t) => t.wholeNumber(1, 36_500),
    default: 90,
    flag: { value: 'n', help: 'to keep runs and dead jobs' },
  }),
  logLevel: option({
    type: (t) => t.choice(LOG_LEVELS),
    default: 'info',
    flag: { value: 'level', help: oneOf(LOG_LEVELS) },
  }),
};

export const CAP_OPTIONS = {
  maxDailyCost: option({ type: (t) => t.amount, flag: { value: 'usd', help: 'in one UTC day' } }),
  maxMonthlyCost: option({ type: (t) => t.amount, flag: { value: 'usd', help: 'in one UTC month' } }),
  maxDailyTokens: option({
    type: (t) => t.wholeNumber(0),
    flag: { value: 'n', help: 'in one UTC day; needs no price' },
  }),
  maxMonthlyTokens: option({
    type: (t) => t.wholeNumber(0),
    flag: { value: 'n', help: 'in one UTC month; needs no price' },
  }),
};

export const TOTAL_CAP_OPTIONS = {
  maxTotalDailyCost: CAP_OPTIONS.maxDailyCost,
  maxTotalMonthlyCost: CAP_OPTIONS.maxMonthlyCost,
  maxTotalDailyTokens: CAP_OPTIONS.maxDailyTokens,
  maxTotalMonthlyTokens: CAP_OPTIONS.maxMonthlyTokens,
  maxProjectShare: option({
    type: (t) => t.wholeNumber(1, 100),
    default: 50,
    flag: { value: 'percent', help: 'of each, for a project with no such cap of its own' },
  }),
};

export const SERVE_OPTIONS = { ...SERVICE_OPTIONS, ...CAP_OPTIONS, ...TOTAL_CAP_OPTIONS };

export type ServeOptions = OptionValues<typeof SERVE_OPTIONS>;
