import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { recording } from '../../engines/harness.ts';
import { listenPrivately } from '../http-server.ts';
import { scratchFolder } from '../scratch.ts';

/** With `NODE_OPTIONS` in `passEnv`, this keeps the sign-in process on loopback. */
export const LOOPBACK_ONLY = {
  NODE_OPTIONS: `--require ${JSON.stringify(fileURLToPath(new URL('loopback-only.cjs', import.meta.url)))}`,
};
/** The token that a CI system gave the job. */
export const JOB_TOKEN = ['job', 'identity', 'token'].join('.');

/** The tokens that a fake cloud has given out. They have no shape that masking would know. */
export function tokenStore() {
  const issued = [];
  const store = {
    issued,
    lifetimeSeconds: 3600,
    issue(details = {}) {
      const token = randomBytes(150).toString('hex');
      const entry = { token, expiresAt: Date.now() + store.lifetimeSeconds * 1000, ...details };
      issued.push(entry);
      return entry;
    },
    /** The entry of a token that is still good. */
    valid: (token) => issued.find((entry) => entry.token === token && entry.expiresAt > Date.now()),
    expireAll() {
      for (const entry of issued) entry.expiresAt = 0;
    },
  };
  return store;
}

export const bearerOf = ({ headers }) => /^Bearer (.+)/.exec(headers.authorization ?? '')?.[1];
export const formOf = ({ raw }) => Object.fromEntries(new URLSearchParams(raw));
export const urlOf = ({ url, headers }) => new URL(url, `http://${headers.host}`);

export function fileWith(content: string | object, name = 'file', folder = scratchFolder()): string {
  const path = join(folder, name);
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o755 });
  return path;
}

/** A recording server under a private authority. */
export async function servePrivately(respond) {
  const recorder = recording(respond);
  const { url, close, caFile, port } = await listenPrivately(recorder.handler);
  onTestFinished(close);
  return { url, caFile, port, ...recorder };
}
