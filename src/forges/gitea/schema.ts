import * as z from 'zod';
import { timestamp } from '../client.ts';
import type { User } from '../forge.ts';

const GHOST_ID = -1;

/** The API marks no account as a bot, but the server's own, such as that of Actions, have negative ids. */
export const user = z
  .object({ id: z.number(), login: z.string() })
  .transform(({ id, login }): User => ({ id: String(id), login, isBot: id < 0 }));

const author = user.nullish().transform((found) => (found && found.id !== String(GHOST_ID) ? found : null));

export const repository = z.object({
  full_name: z.string(),
  html_url: z.string(),
  private: z.boolean(),
  owner: z.object({ visibility: z.string().nullish() }),
  external_tracker: z.object({}).nullish(),
  archived: z.boolean(),
  empty: z.boolean().nullish(),
  permissions: z.object({ push: z.boolean() }).nullish(),
});
export type Repository = z.output<typeof repository>;

const branch = z.object({ label: z.string(), ref: z.string(), sha: z.string(), repo_id: z.number() });

export const pull = z.object({
  number: z.number(),
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  user: author,
  state: z.string(),
  draft: z.boolean().nullish(),
  merged: z.boolean(),
  labels: z.array(z.object({ name: z.string() })).nullish(),
  is_locked: z.boolean().nullish(),
  comments: z.number().nullish(),
  review_comments: z.number().nullish(),
  base: branch,
  head: branch,
  merge_base: z.string().nullish(),
  merge_commit_sha: z.string().nullish(),
  created_at: timestamp,
  updated_at: timestamp,
  merged_at: timestamp.nullish(),
  closed_at: timestamp.nullish(),
});
export type RawPull = z.output<typeof pull>;

export const comment = z.object({
  id: z.number(),
  body: z.string(),
  user: author,
  html_url: z.string(),
  created_at: timestamp,
  updated_at: timestamp,
});
export type RawComment = z.output<typeof comment>;

export const inlineComment = comment.extend({
  path: z.string(),
  /** The line on the new side, or 0. */
  position: z.number(),
  /** The line on the old side, or 0. */
  original_position: z.number(),
  resolver: user.nullish(),
});
export type InlineComment = z.output<typeof inlineComment>;

export const reaction = z.object({ content: z.string() });

export const review = z.object({
  id: z.number(),
  state: z.string(),
  body: z.string(),
  user: author,
  html_url: z.string(),
  comments_count: z.number(),
  submitted_at: timestamp,
});
export type Review = z.output<typeof review>;

export const issue = z.object({
  html_url: z.string(),
  title: z.string(),
  body: z.string().nullish(),
  pull_request: z.object({}).nullish(),
});

/** What a team may do in each part of a repository, such as `repo.issues`. */
export const team = z.object({ permission: z.string(), units_map: z.record(z.string(), z.string()).nullish() });

export const combinedStatus = z.object({
  total_count: z.number(),
  statuses: listOf(
    z.object({
      id: z.number(),
      context: z.string(),
      status: z.string(),
      description: z.string().nullish(),
      target_url: z.string().nullish(),
    }),
  ),
});

export const commit = z.object({ commit: z.object({ message: z.string() }), parents: z.array(z.unknown()).nullish() });

/** Gitea sends some empty lists as `null`. */
export function listOf<T>(row: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(row)
    .nullable()
    .transform((rows) => rows ?? []);
}
