import pg from 'pg';
import { ServiceError, UsageError } from '../../core/errors.ts';
import { networkCause } from '../../http/api-client.ts';
import type { Database, Sql } from './database.ts';

/** Connecting gives up in time for a 503 to reach Gitea, which waits five seconds for a webhook's answer. */
const CONNECT_TIMEOUT_MS = 4000;
const QUERY_TIMEOUT_MS = 30_000;
/** PostgreSQL's error classes for wrong credentials and for no such database. */
const WRONG_URL = /^(?:28|3D)/;

export async function connectPostgres(url: string): Promise<Database> {
  if (!/^postgres(?:ql)?:\/\//.test(url)) {
    throw new UsageError('DATABASE_URL must look like postgres://user:password@host:5432/database.');
  }
  const pool = new pg.Pool({
    connectionString: url,
    application_name: 'secondlook',
    connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
    query_timeout: QUERY_TIMEOUT_MS,
    idle_in_transaction_session_timeout: QUERY_TIMEOUT_MS,
    keepAlive: true,
  });
  // A connection that the server drops is replaced, and the query that needed it reports the fault.
  pool.on('error', () => {}).on('connect', (client) => client.on('error', () => {}));
  try {
    await pool.query('SELECT 1');
  } catch (error) {
    await pool.end();
    const isWrong =
      error instanceof TypeError || (error instanceof pg.DatabaseError && WRONG_URL.test(`${error.code}`));
    const message = `Cannot connect to PostgreSQL (${networkCause(error)}). Check DATABASE_URL.`;
    throw isWrong ? new UsageError(message) : new ServiceError(message);
  }

  return {
    ...sqlOn(pool),
    transaction: (work) => inTransaction(pool, work),
    close: () => pool.end(),
  };
}

async function inTransaction<T>(pool: pg.Pool, work: (sql: Sql) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  try {
    await client.query('BEGIN');
    const result = await work(sqlOn(client));
    await client.query('COMMIT');
    client.release();
    return result;
  } catch (error) {
    // Closing the connection rolls back, whatever state it is in.
    client.release(true);
    throw error;
  }
}

function sqlOn(client: pg.Pool | pg.PoolClient): Sql {
  return {
    query: async (text, values = []) => (await client.query(text, [...values])).rows,
    script: async (text) => void (await client.query(text)),
  };
}
