import type { EngineFactory } from './engine.ts';
import { LOCAL_WINDOW } from './local/defaults.ts';

export interface Provider {
  /** The engine is loaded on demand, so that a run pays only for the client it uses. */
  load(): Promise<{ createEngine: EngineFactory }>;
  /** An example of an id, for messages; absent when the provider needs none. */
  readonly example?: string;
  /** The provider's name in the price table. */
  readonly priceList?: string;
  /** The context window in tokens, for when neither the server nor the price table knows. */
  readonly assumedWindow?: number;
  /** Any of these variables chooses `example` when no model is named. */
  readonly chosenBy?: readonly string[];
  /** The same, but after every provider's own key, since these are often set for another tool. */
  readonly lastChosenBy?: readonly string[];
  /** The variables that a CI job must be given to use it. */
  readonly variables?: readonly string[];
}

/** The providers, in the order in which keys choose a model. */
export const PROVIDERS: ReadonlyMap<string, Provider> = new Map<string, Provider>([
  [
    'anthropic',
    {
      load: () => import('./api/anthropic.ts'),
      variables: ['ANTHROPIC_API_KEY'],
      example: 'claude-sonnet-5-5',
      priceList: 'anthropic',
      chosenBy: ['ANTHROPIC_API_KEY'],
      lastChosenBy: ['ANTHROPIC_AUTH_TOKEN'],
    },
  ],
  [
    'openai',
    {
      load: () => import('./api/openai.ts'),
      variables: ['OPENAI_API_KEY'],
      example: 'gpt-6.1-sol',
      priceList: 'openai',
      chosenBy: ['OPENAI_API_KEY'],
    },
  ],
  [
    'google',
    {
      load: () => import('./api/google.ts'),
      variables: ['GEMINI_API_KEY'],
      example: 'gemini-3.8-flash',
      priceList: 'google',
      chosenBy: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY'],
    },
  ],
  [
    'vertex',
    {
      load: () => import('./api/vertex.ts'),
      variables: ['GOOGLE_CLOUD_PROJECT', 'GOOGLE_APPLICATION_CREDENTIALS'],
      example: 'claude-sonnet-5-5',
      priceList: 'google',
    },
  ],
  [
    'azure',
    {
      load: () => import('./api/azure.ts'),
      variables: ['AZURE_OPENAI_ENDPOINT', 'AZURE_OPENAI_API_KEY'],
      example: 'DEPLOYMENT',
      priceList: 'azure',
    },
  ],
  [
    'bedrock',
    {
      load: () => import('./api/bedrock.ts'),
      variables: ['AWS_REGION', 'AWS_BEARER_TOKEN_BEDROCK'],
      example: 'global.anthropic.claude-sonnet-5-5',
      priceList: 'aws',
      chosenBy: ['AWS_BEARER_TOKEN_BEDROCK'],
    },
  ],
  [
    'ollama',
    {
      load: () => import('./api/ollama.ts'),
      variables: ['OLLAMA_HOST'],
      example: 'qwen3.5:9b',
      assumedWindow: LOCAL_WINDOW,
    },
  ],
  [
    'compatible',
    {
      load: () => import('./api/compatible.ts'),
      variables: ['SECONDLOOK_BASE_URL', 'SECONDLOOK_API_KEY'],
      example: 'MODEL',
    },
  ],
  [
    'claude-code',
    {
      load: () => import('./programs/claude-code.ts'),
      variables: ['ANTHROPIC_API_KEY'],
      priceList: 'anthropic',
      assumedWindow: 200_000,
    },
  ],
  [
    'codex',
    {
      load: () => import('./programs/codex.ts'),
      variables: ['CODEX_API_KEY'],
      priceList: 'openai',
      assumedWindow: 200_000,
    },
  ],
  ['local', { load: () => import('./local/local.ts'), assumedWindow: LOCAL_WINDOW }],
  ['command', { load: () => import('./programs/command.ts'), example: './my-model.sh' }],
]);
