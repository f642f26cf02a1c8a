import { basename } from 'node:path';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Environment, RunScope } from '../core/run-scope.ts';
import { givenValue, splitCommand } from './engine-config.ts';
import { PROVIDERS, type Provider } from './providers.ts';

const NONE = 'none';
const CLAUDE = /claude-(sonnet|opus|haiku|fable|mythos)|application-inference-profile/i;
const ON_FOUNDRY = /claude|^anthropic\//i;
const KNOWN_FAMILY = /claude|gpt|gemini|^o\d|llama|qwen|deepseek|mistral|nova/i;
const GATEWAY_KINDS = ['compatible', 'openai', 'azure', 'bedrock'];

/** The error of a run that posts and has no model: posting only the checks must be asked for. */
export const NO_MODEL =
  "No model is configured. Set a provider's key such as ANTHROPIC_API_KEY, or pass --model (--model none posts only the checks).";

const DEFAULTS = (['chosenBy', 'lastChosenBy'] as const).flatMap((rank) =>
  [...PROVIDERS].flatMap(([kind, provider]) =>
    (provider[rank] ?? []).map((variable) => ({ variable, spec: `${kind}:${provider.example}` })),
  ),
);

/** A model as the user names it: `KIND:ID`. */
export interface ModelSpec {
  readonly kind: string;
  readonly provider: Provider;
  /** The id is private: a command's arguments may hold a key. */
  readonly id: string;
  /** The name is safe to publish. */
  readonly name: string;
}

export function parseModelSpec(text: string): ModelSpec {
  const [before = '', ...after] = text.split(':');
  const kind = before.trim().toLowerCase();
  const id = after.join(':').trim();
  const provider = PROVIDERS.get(kind);
  if (!provider) {
    const [firstWord] = before.trim().split(/\s/);
    const known = [...PROVIDERS.keys()].join(', ');
    throw new UsageError(`Unknown model provider "${firstWord}". Write PROVIDER:ID, with one of ${known}.`);
  }
  if (id === '' && provider.example) {
    throw new UsageError(`The model "${kind}" needs more after a colon, such as ${kind}:${provider.example}.`);
  }
  return { kind, provider, id, name: id === '' ? kind : `${kind}:${publicId(kind, id)}` };
}

export function isClaude({ kind, id }: ModelSpec): boolean {
  return kind === 'anthropic' || kind === 'claude-code' || CLAUDE.test(id) || (kind === 'azure' && ON_FOUNDRY.test(id));
}

/** Whether an id is a gateway's or a deployment's own name, which does not tell the model behind it. */
export function isAlias(spec: ModelSpec): boolean {
  return GATEWAY_KINDS.includes(spec.kind) && !isClaude(spec) && !KNOWN_FAMILY.test(spec.id);
}

/** The model to propose: the one that a key at hand would choose, else the first that any would. */
export function suggestedModel(env: Environment): string {
  return (keyedDefault(env) ?? DEFAULTS[0])?.spec ?? NONE;
}

export function isNone(spec: string): boolean {
  return spec.trim().toLowerCase() === NONE;
}

/** Whether a model is named or a provider's key chooses one. `--model none` is not a model. */
export function hasModel(settings: Pick<Settings, 'model'>, env: Environment): boolean {
  return settings.model.length > 0 ? !settings.model.every(isNone) : keyedDefault(env) !== undefined;
}

/** The specs of the models that find. A preview with no model prices the one that most users would get. */
export function chooseFinders(named: readonly string[], scope: RunScope, preview: boolean): readonly string[] {
  if (named.length > 0) {
    if (named.every(isNone)) return [];
    if (named.some(isNone)) throw new UsageError('--model none cannot stand beside another model. Remove one of them.');
    return named;
  }
  const keyed = keyedDefault(scope.env);
  const chosen = keyed ?? (preview ? DEFAULTS[0] : undefined);
  if (!chosen) return [];
  const text = keyed
    ? `Using ${chosen.spec}, because ${chosen.variable} is set. Choose another with --model.`
    : `No model is configured, so this estimate is for ${chosen.spec}.`;
  scope.progress({ kind: 'note', text });
  return [chosen.spec];
}

function keyedDefault(env: Environment): { variable: string; spec: string } | undefined {
  return DEFAULTS.find(({ variable }) => givenValue(env, variable));
}

function publicId(kind: string, id: string): string {
  if (kind === 'command') return basename(splitCommand(id).program);
  // A path would show the operator's folders, and an ARN their account number.
  return /\.gguf$|^arn:/i.test(id) ? basename(id) : id;
}
