import { oneOf } from './options.ts';
import { setting } from './setting.ts';

const REASONING_EFFORTS = ['none', 'low', 'medium', 'high'] as const;

/** Which models are called, and how. Only the operator may say. */
export const MODEL_SETTINGS = {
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
    isPerProcess: true,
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
    isPerProcess: true,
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
};
