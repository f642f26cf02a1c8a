import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import type { Dispatcher } from 'undici';
import { errorMessage, UsageError } from '../core/errors.ts';
import type { Environment, RunScope } from '../core/run-scope.ts';

export type Fetch = typeof globalThis.fetch;

/** The one way out of the process, so that a proxy or a private CA holds for forges and models alike. */
export interface Network {
  readonly fetch: Fetch;
  /** PEM text of the authorities to trust, public ones included, for git and other children; null for the default. */
  readonly certificates: string | null;
  close(): Promise<void>;
}

const CA_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE', 'GIT_SSL_CAINFO', 'CI_SERVER_TLS_CA_FILE'];

export async function openNetwork(caFile: string | null, scope: Pick<RunScope, 'env' | 'cwd'>): Promise<Network> {
  const certificates = await readCertificates(caFile, scope);
  let client: Promise<{ fetch: Fetch; dispatcher: Dispatcher }> | undefined;
  return {
    certificates,
    async fetch(input, init): Promise<Response> {
      client ??= createClient(scope.env, certificates);
      const { fetch, dispatcher } = await client;
      return fetch(input, { ...init, dispatcher } as unknown as RequestInit);
    },
    async close(): Promise<void> {
      // A client that could not be made has already failed its requests.
      await (await client?.catch(() => undefined))?.dispatcher.destroy();
    },
  };
}

async function createClient(env: Environment, ca: string | null): Promise<{ fetch: Fetch; dispatcher: Dispatcher }> {
  // The entry that Node itself uses: no mocks, caches or interceptors to load.
  const { EnvHttpProxyAgent, fetch } = (await import('undici/index-fetch.js')).default;
  const tls = ca === null ? {} : { ca };
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: proxyUrl(env, 'HTTP_PROXY'),
    httpsProxy: proxyUrl(env, 'HTTPS_PROXY'),
    noProxy: env.no_proxy || env.NO_PROXY || '',
    connect: tls,
    requestTls: tls,
    proxyTls: tls,
    // Many proxies allow CONNECT to port 443 only.
    proxyTunnel: false,
    // A model may think for minutes before its first byte; callers set their own deadlines.
    headersTimeout: 0,
    bodyTimeout: 0,
  });
  return { fetch: fetch as unknown as Fetch, dispatcher };
}

/** The proxy in a variable. As for curl and git, `host:port` means an HTTP proxy. */
function proxyUrl(env: Environment, name: string): string {
  const value = env[name.toLowerCase()] || env[name];
  if (!value) return '';
  const url = value.includes('://') ? value : `http://${value}`;
  if (URL.canParse(url)) return url;
  throw new UsageError(`${name} is not a URL. Write it as http://host:port, with any password percent-encoded.`);
}

async function readCertificates(caFile: string | null, scope: Pick<RunScope, 'env' | 'cwd'>): Promise<string | null> {
  const read = (file: string): Promise<string> => readFile(resolve(scope.cwd, file), 'utf8');
  // These variables belong to other programs too, and a stale one must not stop a review.
  const inherited = new Set(CA_VARIABLES.flatMap((name) => scope.env[name] || []));
  const extra = await Promise.all([...inherited].map((file) => read(file).catch(() => '')));
  if (caFile !== null) {
    const pem = await read(caFile).catch((error: unknown) => {
      throw new UsageError(`Cannot read --ca-file (${errorMessage(error)}). Name a PEM file.`);
    });
    if (!pem.includes('BEGIN CERTIFICATE')) throw new UsageError(`${caFile} holds no certificate. Name a PEM file.`);
    extra.push(pem);
  }
  return extra.some(Boolean) ? [...(await import('node:tls')).rootCertificates, ...extra].join('\n') : null;
}

/** The origin of a web address; null for anything else. */
export function httpOrigin(url: string | undefined): string | null {
  return url && /^https?:/i.test(url) ? (URL.parse(url)?.origin ?? null) : null;
}
