import { split } from 'shlex';
import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import { type Environment, isUnexpanded } from '../core/run-scope.ts';

/** These models have no effort `none`. The API's client would leave it out for GPT-6, and so ask for the default. */
const ALWAYS_REASONS = /^(o\d|gpt-5(-|$)|gpt-(?!6-sol$|6-luna$|6\.1-terra$)[6-9])/;

/** A variable's value, or undefined if it is empty or a secret that the CI system withholds. */
export function givenValue(env: Environment, name: string): string | undefined {
  const value = env[name]?.trim();
  return value && !isUnexpanded(value) ? value : undefined;
}

/** The first of these variables that is set. Pasted secrets often end in a line break. */
export function readVariable(env: Environment, ...names: string[]): string | undefined {
  const name = names.find((candidate) => givenValue(env, candidate));
  const value = name === undefined ? undefined : env[name]?.trim();
  // No header can carry such a value, and the HTTP client would say so by quoting it.
  if (value && /[^\x20-\x7e]/.test(value)) {
    throw new UsageError(`${name} holds a line break or a character outside ASCII. Copy it again.`);
  }
  return value;
}

export function requireVariable(env: Environment, provider: string, ...names: string[]): string {
  const value = readVariable(env, ...names);
  if (!value) throw new UsageError(`${provider}: models need ${names.join(' or ')}. Set it in the environment.`);
  return value;
}

/** Returns the address without a final slash. `source` names the setting, since the value itself may hold a secret. */
export function parseBaseUrl(value: string, source: string): string {
  const url = URL.parse(value);
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UsageError(`${source} is not a web address. Start it with http:// or https://.`);
  }
  if (url.username || url.password || url.search) {
    throw new UsageError(`${source} cannot hold credentials or a query. Give the key in its own variable.`);
  }
  return `${url.origin}${url.pathname}`.replace(/\/+$/, '');
}

export function baseUrlFrom(env: Environment, variable: string, standard: string): string {
  return parseBaseUrl(givenValue(env, variable) ?? standard, variable);
}

/** The effort to ask of one of OpenAI's models. No id is Codex's default model, which always reasons. */
export function openAiEffort(id: string, { reasoningEffort }: Settings): Settings['reasoningEffort'] {
  return reasoningEffort === 'none' && (id === '' || ALWAYS_REASONS.test(id)) ? 'low' : reasoningEffort;
}

/** Splits the line of a `command:` model into words, as a shell would. */
export function splitCommand(line: string): { program: string; args: string[] } {
  const [program = '', ...args] = splitWords(line);
  if (/^\w+=/.test(program)) {
    throw new UsageError('command: runs no shell, so it cannot set variables. Export them and use --pass-env NAME.');
  }
  return { program, args };
}

function splitWords(line: string): string[] {
  try {
    return split(line);
  } catch {
    throw new UsageError('The command: model has an unclosed quote or ends with a backslash. Quote it as in a shell.');
  }
}
