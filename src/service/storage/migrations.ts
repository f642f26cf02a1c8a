import { UsageError } from '../../core/errors.ts';
import type { Database } from './database.ts';
import { createQueue, installQueue } from './jobs.ts';

/** The migrations: schema version n is entry n. A released entry is never edited: add another. */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE secondlook.pull_requests (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    forge text NOT NULL,
    project text NOT NULL,
    number bigint NOT NULL,
    url text NOT NULL,
    title text,
    -- What events and listings have told.
    events int NOT NULL DEFAULT 1,
    told_head text,
    revision text,
    requested_at timestamptz NOT NULL DEFAULT now(),
    due_at timestamptz,
    -- The run in progress.
    lease uuid,
    lease_until timestamptz,
    -- How the last run ended.
    seen text,
    setback text CHECK (setback IN ('retrying', 'deferred', 'dead')),
    reason text,
    attempts int NOT NULL DEFAULT 0,
    retry_at timestamptz,
    updated_at timestamptz NOT NULL DEFAULT now()
  );
  CREATE UNIQUE INDEX ON secondlook.pull_requests (forge, lower(project), number);
  CREATE INDEX ON secondlook.pull_requests (forge) WHERE due_at IS NOT NULL OR lease IS NOT NULL OR setback IS NOT NULL;

  CREATE TABLE secondlook.runs (
    id uuid PRIMARY KEY,
    forge text NOT NULL,
    project text NOT NULL,
    number bigint NOT NULL,
    url text NOT NULL,
    title text,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL,
    outcome text NOT NULL,
    reason text,
    findings int NOT NULL,
    input_tokens bigint NOT NULL,
    output_tokens bigint NOT NULL,
    cost_usd float8,
    -- Not jsonb, which refuses the NUL that quoted code may hold.
    report json
  );
  CREATE INDEX ON secondlook.runs (started_at);
  CREATE INDEX ON secondlook.runs (lower(project), started_at);

  CREATE TABLE secondlook.spending (
    run uuid PRIMARY KEY,
    forge text NOT NULL,
    project text NOT NULL,
    at timestamptz NOT NULL DEFAULT now(),
    tokens bigint NOT NULL,
    cost_usd float8 NOT NULL
  );
  CREATE INDEX ON secondlook.spending (forge, lower(project), at);`,

  `-- What the statistics keep of each pull request, as its last run left it.
  CREATE TABLE secondlook.records (
    forge text NOT NULL,
    project text NOT NULL,
    number bigint NOT NULL,
    opened_at timestamptz NOT NULL,
    read_at timestamptz NOT NULL DEFAULT now(),
    record json NOT NULL
  );
  CREATE UNIQUE INDEX ON secondlook.records (forge, lower(project), number);
  CREATE INDEX ON secondlook.records (opened_at);`,

  `-- Who is signed in to the dashboard.
  CREATE TABLE secondlook.sessions (
    id text PRIMARY KEY,
    forge text NOT NULL,
    token_hash text NOT NULL,
    expires_at timestamptz NOT NULL
  );

  ALTER TABLE secondlook.spending ADD is_price_assumed boolean NOT NULL DEFAULT false;

  -- Reports had filed the open findings that got no comment under "dropped". JSON operators refuse a report with NUL.
  UPDATE secondlook.runs SET findings = findings +
    (SELECT count(*) FROM regexp_matches(report::text, '"reason":"(?:over-limit|reviewed-before)"', 'g'))
  WHERE report::text ~ '"reason":"(?:over-limit|reviewed-before)"';`,

  `-- Jobs move from columns of pull_requests into pg-boss. Its old entries only pointed at rows that were due.
  LOCK TABLE secondlook.pull_requests, secondlook_queue.job;
  TRUNCATE secondlook_queue.job, secondlook_queue.archive;
  SELECT secondlook_queue.delete_queue(name) FROM unnest(ARRAY(SELECT name FROM secondlook_queue.queue)) name;

  -- The queues get new names, so that a worker of the last release that is still running cannot empty them.
  ALTER TABLE secondlook.pull_requests ADD queue text;
  UPDATE secondlook.pull_requests SET queue = 'jobs-' || left(encode(sha256(convert_to(forge, 'UTF8')), 'hex'), 16)
  WHERE due_at IS NOT NULL OR lease IS NOT NULL OR setback IS NOT NULL;
  SELECT secondlook_queue.create_queue(queue, '{"policy":"standard"}')
  FROM secondlook.pull_requests WHERE queue IS NOT NULL GROUP BY queue;

  -- A running job keeps its lease, and so is taken over when that runs out.
  INSERT INTO secondlook_queue.job (id, name, state, data, created_on, started_on, expire_in, retry_count, retry_limit)
  SELECT id, queue, 'active',
    jsonb_build_object('lease', lease, 'setback', setback, 'attempts', attempts, 'reason', reason, 'retryAt', retry_at),
    requested_at, updated_at, lease_until - updated_at, CASE WHEN retry_at IS NULL THEN 0 ELSE attempts END, attempts + 1
  FROM secondlook.pull_requests WHERE lease IS NOT NULL;

  INSERT INTO secondlook_queue.job (id, name, state, data, created_on, start_after)
  SELECT id, queue, 'created',
    jsonb_build_object('setback', setback, 'attempts', attempts, 'reason', reason, 'retryAt', retry_at),
    requested_at, least(due_at, retry_at)
  FROM secondlook.pull_requests WHERE lease IS NULL AND due_at IS NOT NULL;

  INSERT INTO secondlook_queue.job (id, name, state, data, output, created_on, started_on, start_after, retry_count)
  SELECT id, queue, CASE setback WHEN 'dead' THEN 'failed' ELSE 'retry' END::secondlook_queue.job_state, '{}',
    jsonb_build_object('setback', setback, 'reason', reason), requested_at, updated_at, coalesce(retry_at, updated_at), attempts - 1
  FROM secondlook.pull_requests WHERE lease IS NULL AND due_at IS NULL AND setback IS NOT NULL;

  ALTER TABLE secondlook.pull_requests DROP queue, DROP requested_at, DROP due_at, DROP lease, DROP lease_until,
    DROP setback, DROP reason, DROP attempts, DROP retry_at;`,

  `-- The projects of each watched owner or pattern, by the forge's id, which outlasts a change of name.
  CREATE TABLE secondlook.watched_projects (
    forge text NOT NULL,
    watch text NOT NULL,
    id text NOT NULL,
    project text NOT NULL,
    idle_before timestamptz NOT NULL,
    listed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (forge, watch, id)
  );

  -- The pull requests that were idle when their project was first listed, and wait until they change.
  CREATE TABLE secondlook.backlog (
    forge text NOT NULL,
    project_id text NOT NULL,
    number bigint NOT NULL,
    revision text NOT NULL,
    -- What a change is told by: its head, a hash of its title and of whether it is a draft, and a time after its last comment.
    head text,
    heading text,
    idle_before timestamptz NOT NULL,
    checked_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (forge, project_id, number)
  );
  CREATE INDEX ON secondlook.watched_projects (forge, lower(project));

  -- Polls read only the open ones.
  CREATE INDEX ON secondlook.pull_requests (forge, lower(project)) WHERE revision IS DISTINCT FROM 'unlisted';`,

  `-- Spending is stored as calls start and end, and is where every total is read. "tokens" and "cost_usd" remain what
  -- caps count for the calls that have ended.
  ALTER TABLE secondlook.spending
    ADD number bigint,
    ADD calls int NOT NULL DEFAULT 0,
    ADD input_tokens bigint NOT NULL DEFAULT 0,
    ADD output_tokens bigint NOT NULL DEFAULT 0,
    ADD paid_usd numeric(20, 8) NOT NULL DEFAULT 0,
    ADD by_model jsonb NOT NULL DEFAULT '{}',
    ADD has_unpriced boolean NOT NULL DEFAULT false,
    ADD is_lower_bound boolean NOT NULL DEFAULT false,
    ADD open_calls int NOT NULL DEFAULT 0,
    ADD open_tokens bigint NOT NULL DEFAULT 0,
    ADD open_usd float8 NOT NULL DEFAULT 0,
    ADD reserved_tokens bigint NOT NULL DEFAULT 0,
    ADD reserved_usd float8 NOT NULL DEFAULT 0,
    ADD is_ended boolean NOT NULL DEFAULT true,
    ADD updated_at timestamptz NOT NULL DEFAULT now();

  -- A booking with no run is a killed worker's, and nothing tells how much of it was used.
  UPDATE secondlook.spending SET is_lower_bound = true WHERE NOT EXISTS (SELECT FROM secondlook.runs WHERE id = run);
  -- If its job still tells whose it is, whoever takes that over stores the run as a killed one.
  UPDATE secondlook.spending SET number = known.number, is_ended = false
  FROM secondlook_queue.job JOIN secondlook.pull_requests known USING (id) WHERE data->>'lease' = run::text;

  -- The models are read from the report's text, since JSON operators refuse a report with NUL.
  INSERT INTO secondlook.spending (run, forge, project, number, at, tokens, cost_usd, calls, input_tokens, output_tokens,
    paid_usd, has_unpriced, is_lower_bound, by_model)
  SELECT id, forge, project, number, started_at, input_tokens + output_tokens, coalesce(cost_usd, 0),
    (SELECT coalesce(sum((value->>'calls')::int), 0) FROM jsonb_each(models)), input_tokens, output_tokens,
    coalesce(cost_usd, 0), cost_usd IS NULL AND input_tokens + output_tokens > 0, outcome = 'cancelled', models
  FROM secondlook.runs, LATERAL (SELECT coalesce(
    substring(report::text FROM '"byModel":([{](?:"[ !#-Z^-~]*":[{][^{}]*[}],?)+[}])')::jsonb,
    CASE WHEN input_tokens + output_tokens = 0 THEN '{}' ELSE jsonb_build_object('unknown', jsonb_build_object('calls', 1,
      'inputTokens', input_tokens, 'cachedInputTokens', 0, 'outputTokens', output_tokens, 'costUsd', cost_usd)) END
  ) AS models OFFSET 0) reported
  ON CONFLICT (run) DO UPDATE SET number = excluded.number, calls = excluded.calls,
    input_tokens = excluded.input_tokens, output_tokens = excluded.output_tokens, paid_usd = excluded.paid_usd,
    has_unpriced = excluded.has_unpriced, is_lower_bound = excluded.is_lower_bound, by_model = excluded.by_model;
  CREATE INDEX ON secondlook.spending (at);
  CREATE INDEX ON secondlook.spending (run) WHERE NOT is_ended;

  ALTER TABLE secondlook.runs ALTER input_tokens SET DEFAULT 0, ALTER output_tokens SET DEFAULT 0, ADD actions jsonb;
  CREATE INDEX ON secondlook.runs (lower(project), number);

  -- The cap that held the pull request's job when it last ran.
  ALTER TABLE secondlook.pull_requests ADD held_by jsonb;

  -- When each project last had a job handed out.
  CREATE TABLE secondlook.turns (
    forge text NOT NULL,
    project text NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (forge, project)
  );`,
];

/** Brings our tables and pg-boss's up to date and makes the forge's queue: all or nothing, one process at a time. */
export function migrate(database: Database, forge: string, migrations = MIGRATIONS): Promise<void> {
  return database.transaction(async (sql) => {
    await sql.script(`
      SELECT pg_advisory_xact_lock(hashtext('secondlook migrations'));
      CREATE SCHEMA IF NOT EXISTS secondlook;
      CREATE TABLE IF NOT EXISTS secondlook.migrations (
        version int PRIMARY KEY,
        applied_at timestamptz NOT NULL DEFAULT now()
      );`);
    const applied = (await sql.query('SELECT version FROM secondlook.migrations')).length;
    if (applied > migrations.length) {
      throw new UsageError(
        `The database has schema version ${applied}, and this Secondlook knows only up to ${migrations.length}. Upgrade Secondlook.`,
      );
    }
    await installQueue(sql);
    for (const [index, statements] of migrations.slice(applied).entries()) {
      await sql.script(statements);
      await sql.query('INSERT INTO secondlook.migrations (version) VALUES ($1)', [applied + index + 1]);
    }
    await createQueue(sql, forge);
  });
}
