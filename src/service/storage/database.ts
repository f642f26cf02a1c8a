import * as z from 'zod';

/** Pass JSON as text (`$1::text::json`) and select numbers as `int` or `float8`: then both drivers agree. */
export interface Sql {
  query<Row>(text: string, values?: readonly unknown[]): Promise<Row[]>;
  /** Several statements, without parameters. */
  script(text: string): Promise<void>;
}

/** A PostgreSQL server, or the embedded one. */
export interface Database extends Sql {
  transaction<T>(work: (sql: Sql) => Promise<T>): Promise<T>;
  /** Only where nothing frees the space of old rows by itself. */
  vacuum?(): Promise<void>;
  close(): Promise<void>;
}

/** Replaces NUL, which PostgreSQL refuses in `text`, and lone surrogates, which it refuses in `jsonb`. */
export function storable(text: string | null): string | null {
  return text?.replace(/[\0\p{Cs}]/gu, '\uFFFD') ?? null;
}

export interface PullRequestLabel {
  /** The forge's root URL. */
  readonly forge: string;
  readonly project: string;
  readonly number: number;
  readonly url: string;
  /** Null until the pull request has been read. */
  readonly title: string | null;
}

export const LABEL_COLUMNS = 'id, forge, project, number::float8, url, title';

/** PostgreSQL answers any other text for a `uuid` with an error. */
export function isId(text: string): boolean {
  return z.guid().safeParse(text).success;
}
