import { createHmac, randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { deleteCookie, getSignedCookie, setSignedCookie } from 'hono/cookie';
import { sha256 } from '../../core/text.ts';
import { unwrapSecret } from '../../forges/token.ts';
import { secretsMatch } from '../../forges/webhook.ts';
import type { Log } from '../log.ts';
import type { Sql } from '../storage/database.ts';

const SESSION_SECONDS = 7 * 24 * 60 * 60;
/** Guesses are limited only for a token under this length, because the limit lets a stranger lock people out. */
const SAFE_TOKEN_LENGTH = 20;
const MAX_WRONG_TRIES_A_MINUTE = 10;

export type TokenCheck = 'right' | 'wrong' | 'too-many-tries';

/** A session is a cookie signed with the token and a row in the database, so it holds and ends on every process. */
export class DashboardAuth {
  readonly #token: string;
  readonly #cookie: string;
  /** Sessions belong to a forge: services for several can share a database, each with its own token. */
  readonly #forge: string;
  readonly #sql: Sql;
  readonly #log: Log;
  #wrongTries: number[] = [];

  constructor(token: string, forge: string, sql: Sql, log: Log) {
    this.#token = token;
    // Browsers do not keep cookies apart by port.
    this.#cookie = `secondlook-${sha256(forge).slice(0, 8)}`;
    this.#forge = forge;
    this.#sql = sql;
    this.#log = log;
    if (token.length < SAFE_TOKEN_LENGTH) {
      log.warn('SECONDLOOK_DASHBOARD_TOKEN is short enough to guess. Make one with: openssl rand -hex 24');
    }
  }

  check(typed: string | undefined): TokenCheck {
    const now = Date.now();
    this.#wrongTries = this.#wrongTries.filter((at) => at > now - 60_000);
    if (this.#wrongTries.length >= MAX_WRONG_TRIES_A_MINUTE) return 'too-many-tries';
    if (secretsMatch(unwrapSecret(typed), this.#token)) return 'right';
    if (this.#token.length < SAFE_TOKEN_LENGTH) this.#wrongTries.push(now);
    this.#log.warn('Refused a wrong dashboard token');
    return 'wrong';
  }

  /** Starts a session. It ends the browser's earlier one, which could no longer be signed out of. */
  async signIn(context: Context): Promise<void> {
    await this.#endSession(context);
    const session = randomUUID();
    const expiresAt = new Date(Date.now() + SESSION_SECONDS * 1000);
    await this.#sql.query(
      'INSERT INTO secondlook.sessions (id, forge, token_hash, expires_at) VALUES ($1, $2, $3, $4)',
      [...this.#keyOf(session), expiresAt],
    );
    // TLS ends at the proxy, so only the browser or the proxy can tell us of it.
    const secure = ['origin', 'x-forwarded-proto'].some((name) => context.req.header(name)?.startsWith('https'));
    await setSignedCookie(context, this.#cookie, session, this.#token, {
      // Without a path the browser takes the sub-path that it sees, which we do not know.
      path: '',
      httpOnly: true,
      sameSite: 'Lax',
      maxAge: SESSION_SECONDS,
      secure,
    });
  }

  async signOut(context: Context): Promise<void> {
    await this.#endSession(context);
    deleteCookie(context, this.#cookie, { path: '' });
  }

  /** The key that this session's forms must send back, which no other site can read. Null when nobody is signed in. */
  async formKey(context: Context): Promise<string | null> {
    const session = await getSignedCookie(context, this.#token, this.#cookie);
    if (!session) return null;
    const rows = await this.#sql.query(
      'SELECT 1 FROM secondlook.sessions WHERE id = $1 AND forge = $2 AND token_hash = $3 AND expires_at > $4',
      [...this.#keyOf(session), new Date()],
    );
    if (rows.length === 0) return null;
    return createHmac('sha256', this.#token).update(`form ${session}`).digest('base64url');
  }

  async #endSession(context: Context): Promise<void> {
    const session = await getSignedCookie(context, this.#token, this.#cookie);
    if (session) await this.#sql.query('DELETE FROM secondlook.sessions WHERE id = $1', [sha256(session)]);
  }

  #keyOf(session: string): [id: string, forge: string, tokenHash: string] {
    return [sha256(session), this.#forge, hashToken(this.#forge, this.#token)];
  }
}

/** Ends the sessions of earlier tokens for good, so that going back to one of them does not revive its sessions. */
export async function endOtherTokensSessions(sql: Sql, forge: string, token: string): Promise<void> {
  await sql.query('DELETE FROM secondlook.sessions WHERE forge = $1 AND token_hash <> $2', [
    forge,
    hashToken(forge, token),
  ]);
}

function hashToken(forge: string, token: string): string {
  return sha256('dashboard token', forge, token);
}
