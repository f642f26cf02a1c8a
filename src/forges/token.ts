import { UsageError } from '../core/errors.ts';
import { type Environment, isUnexpanded } from '../core/run-scope.ts';
import type { ForgeDefinition } from './forge.ts';

export interface Token {
  readonly value: string;
  /** The variable that held it, and the forge's line on which token to create: both for messages. */
  readonly variable: string;
  readonly help: string;
}

/** The token in the first of the forge's variables that is set. */
export function requireToken(
  forge: Pick<ForgeDefinition, 'displayName' | 'tokenVariables' | 'tokenHelp'>,
  env: Environment,
): Token {
  for (const variable of forge.tokenVariables) {
    const value = unwrapSecret(env[variable]);
    if (!value || isUnexpanded(value)) continue;
    if (/^[!-~]+$/.test(value)) return { value, variable, help: forge.tokenHelp };
    throw new UsageError(`${variable} holds a space or a character that no token has. Paste the token again.`);
  }
  throw new UsageError(`No ${forge.displayName} token: set ${forge.tokenVariables[0]}. ${forge.tokenHelp}`);
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}

/** Strips the last newline of a secret read from a file, and the quotes that a container keeps from an env file. */
export function unwrapSecret(text: string | undefined): string | null {
  return text?.trim().replace(/^(["'])(.*)\1$/, '$2') || null;
}
