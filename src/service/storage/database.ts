import * as z from 'zod';

/** Runs SQL. Both drivers agree if JSON is passed as text (`$1::text::json`) and numbers are `int` or `float8`. */
export interface Sql {
  query<Row>(text: string, values?: readonly unknown[]): Promise<Row[]>;
  /** Runs several statements, without parameters. */
  script(text: string): Promise<void>;
}

/** A PostgreSQL server, or the embedded one. */
export interface Database extends Sql {
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Frees the space of old rows. Only the embedded database has it, for want of autovacuum. */
  vacuum?(): Promise<void>;
  close(): Promise<void>;
}

/** Replaces NUL, which PostgreSQL refuses in `text`, and lone surrogates, which it refuses in `jsonb`. */
export function storable(text: string | null): string | null {
  return text?.replace(/[\0\p{Cs}]/gu, '\uFFFD') ?? null;
}

/** The columns that name a pull request, in jobs and in runs. */
export interface PullRequestLabel {
  /** The forge's root URL. */
  readonly forge: string;
  readonly project: string;
  readonly number: number;
  readonly url: string;
  /** The title, or null until the pull request has been read. */
  readonly title: string | null;
}

export const LABEL_COLUMNS = 'id, forge, project, number::float8, url, title';

/** Whether the text is a `uuid`. PostgreSQL answers any other with an error, not with no rows. */
export function isId(text: string): boolean {
  return z.guid().safeParse(text).success;
}
