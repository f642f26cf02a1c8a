import type { Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Environment } from '../core/run-scope.ts';
import { HEADER_REFERENCE } from '../secrets/known-values.ts';
import type { CustomHeaders } from './engine.ts';
import { givenValue } from './engine-config.ts';

/** The variables that the vendors' own clients read, and ours for `compatible:`. */
const VARIABLES: Readonly<Record<string, string>> = {
  anthropic: 'ANTHROPIC_CUSTOM_HEADERS',
  'claude-code': 'ANTHROPIC_CUSTOM_HEADERS',
  openai: 'OPENAI_CUSTOM_HEADERS',
  codex: 'OPENAI_CUSTOM_HEADERS',
  compatible: 'SECONDLOOK_CUSTOM_HEADERS',
};
const NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** These describe the message or the connection, and another value would break the request. */
const RESERVED = /^(host|content-(length|type|encoding)|transfer-encoding|connection|keep-alive|upgrade|expect)$/;

type Header = readonly [name: string, value: string];

/** The headers for one provider: the operator's file's, then its variable's. No error quotes a value. */
export function customHeaders(kind: string, { headers }: Pick<Settings, 'headers'>, env: Environment): CustomHeaders {
  const inFile = Object.entries(headers[kind] ?? {}).map(([name, value], index) => {
    const where = `Header ${index + 1} of headers.${kind}`;
    return checked([name, value.replace(HEADER_REFERENCE, (_, variable) => referred(variable, where, env))], where);
  });
  const variable = VARIABLES[kind];
  return Object.fromEntries([...inFile, ...(variable ? inVariable(variable, env) : [])]);
}

function referred(variable: string, where: string, env: Environment): string {
  const value = givenValue(env, variable);
  if (value === undefined) throw new UsageError(`${where} needs ${variable}, which is not set. Set it.`);
  return value;
}

/** A CI system's masked variable must be one line, so the two characters `\n` part headers too. */
function inVariable(variable: string, env: Environment): Header[] {
  const lines = givenValue(env, variable)?.split(/\r?\n|\\n(?=[\w-]+:)/) ?? [];
  return lines.flatMap((line, index) => {
    if (line.trim() === '') return [];
    const where = `Line ${index + 1} of ${variable}`;
    const colon = line.indexOf(':');
    if (colon < 0) throw new UsageError(`${where} has no colon. Write one header a line, as Name: value.`);
    return [checked([line.slice(0, colon), line.slice(colon + 1)], where)];
  });
}

function checked([given, text]: Header, where: string): Header {
  const [name, value] = [given.trim().toLowerCase(), text.trim()];
  if (!NAME.test(name)) {
    throw new UsageError(`${where} does not start with a header's name. Write Name: value, with no quotes or braces.`);
  }
  if (RESERVED.test(name)) throw new UsageError(`${where} sets ${name}, which Secondlook sets itself. Remove it.`);
  if (/[^\t\x20-\x7e]/.test(value)) {
    throw new UsageError(`${where} holds a line break or a character outside ASCII. Copy it again.`);
  }
  return [name, value];
}

/** What to check when a server turns us away, given the variables whose credentials were sent. */
export function keyAdvice(kind: string, sent: ReadonlyArray<string | undefined>, mayBeGateway: boolean): string {
  const names = sent.filter(Boolean).join(' and ');
  const headers = VARIABLES[kind] ?? `headers.${kind} in the --config file`;
  if (names === '') return `Check the headers in ${headers}, or set the provider's key.`;
  return mayBeGateway ? `Check ${names}, and that ${headers} has any header that a gateway needs.` : `Check ${names}.`;
}
