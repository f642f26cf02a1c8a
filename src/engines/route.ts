import type { Environment } from '../core/run-scope.ts';
import type { Fetch, Network } from '../http/network.ts';
import type { CustomHeaders } from './engine.ts';
import { givenValue } from './engine-config.ts';

/** How a model's latest call went out, as seen on the wire. It holds names, and no value of a header. */
export interface Route {
  readonly address: string;
  /** What vouched for the call, such as `ANTHROPIC_API_KEY and the header x-team`. */
  readonly credentials: string;
  readonly isStreamed: boolean;
}

const CREDENTIAL_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];
const STREAM_TYPES = /event-?stream|ndjson/;

/** Watches the calls on a network. `route` is null while there were none, as for a program that makes its own. */
export function watchRoute(
  network: Network,
  env: Environment,
): { network: Network; route(custom: CustomHeaders): Route | null } {
  let latest: { url: URL; headers: Headers; isStreamed: boolean } | null = null;
  const fetch: Fetch = async (input, init) => {
    if (init?.method?.toUpperCase() !== 'POST') return network.fetch(input, init);
    const url = new URL(input instanceof Request ? input.url : input);
    const call = { url, headers: new Headers(init.headers), isStreamed: false };
    latest = call;
    const response = await network.fetch(input, init);
    call.isStreamed = STREAM_TYPES.test(response.headers.get('content-type') ?? '');
    return response;
  };
  return {
    network: { ...network, fetch },
    route: (custom) =>
      latest && {
        address: latest.url.origin + latest.url.pathname,
        credentials: nameCredentials(latest.headers, custom, env),
        isStreamed: latest.isStreamed,
      },
  };
}

function nameCredentials(sent: Headers, custom: CustomHeaders, env: Environment): string {
  const own = CREDENTIAL_HEADERS.flatMap((name) => {
    const value = name in custom ? null : sent.get(name);
    return value ? [sourceOf(value, env)] : [];
  });
  const names = Object.keys(custom).filter((name) => sent.has(name));
  const headers = names.length === 0 ? [] : [`your ${names.length === 1 ? 'header' : 'headers'} ${names.join(', ')}`];
  return [...(own.length === 0 && headers.length === 0 ? ['no credentials'] : new Set(own)), ...headers].join(' and ');
}

/** The variable that holds a header's token, or the id of the key that signed for AWS. Any other came from a login. */
function sourceOf(header: string, env: Environment): string {
  const value = /Credential=([^/]+)\//.exec(header)?.[1] ?? header.replace(/^Bearer /, '');
  const variables = Object.keys(env).filter((name) => givenValue(env, name) === value);
  return variables.length > 0 ? variables.join(' or ') : "the cloud's own sign-in";
}
