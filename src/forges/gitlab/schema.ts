import * as z from 'zod';
import { timestamp } from '../client.ts';
import type { ListedRevision, User } from '../forge.ts';

/** The names that GitLab gives to the users behind tokens and service accounts. Notes carry no `bot` flag. */
const GENERATED_NAME = /^(?:(?:project|group)_\d+_bot(?:\d*|_\w+)|service_account_\w+)$/;

export const user = z.object({ id: z.number(), username: z.string(), bot: z.boolean().nullish() }).transform(
  ({ id, username, bot }): User => ({
    id: String(id),
    login: username,
    isBot: bot ?? GENERATED_NAME.test(username),
  }),
);

/** What a deleted account wrote passes to the user `ghost`. */
const author = user.nullish().transform((found) => (found && found.login !== 'ghost' ? found : null));

export const project = z.object({
  id: z.number(),
  path_with_namespace: z.string(),
  web_url: z.string(),
  visibility: z.string().nullish(),
  /** `enabled` for all who see the project, `private` for its members, or `disabled`. */
  merge_requests_access_level: z.string().nullish(),
  issues_access_level: z.string().nullish(),
  archived: z.boolean().nullish(),
  only_allow_merge_if_all_discussions_are_resolved: z.boolean().nullish(),
});
export type Project = z.output<typeof project>;

export const listedMergeRequest = z.object({
  iid: z.number(),
  sha: z.string().nullish(),
  created_at: timestamp,
  updated_at: timestamp,
  user_notes_count: z.number().nullish(),
  source_branch: z.string().nullish(),
  title: z.string(),
  draft: z.boolean().nullish(),
  work_in_progress: z.boolean().nullish(),
});

/** A note moves `updated_at` at most once a minute. */
export function revisionOf(row: z.output<typeof listedMergeRequest>): ListedRevision {
  const { sha: head, title } = row;
  const work = head ? { head, title, isDraft: Boolean(row.draft || row.work_in_progress) } : undefined;
  return { updatedAt: row.updated_at, details: `${head} ${row.user_notes_count}`, work };
}

export const mergeRequest = listedMergeRequest.extend({
  web_url: z.string(),
  description: z.string().nullish(),
  author,
  state: z.string(),
  labels: z.array(z.string()).nullish(),
  source_project_id: z.number().nullish(),
  target_project_id: z.number(),
  source_branch: z.string(),
  target_branch: z.string(),
  diff_refs: z.object({ base_sha: z.string().nullish(), head_sha: z.string().nullish() }).nullish(),
  merged_at: timestamp.nullish(),
  closed_at: timestamp.nullish(),
  merge_commit_sha: z.string().nullish(),
  squash_commit_sha: z.string().nullish(),
  discussion_locked: z.boolean().nullish(),
  head_pipeline: z
    .object({ sha: z.string(), project_id: z.number().nullish(), web_url: z.string().nullish() })
    .nullish(),
});
export type MergeRequest = z.output<typeof mergeRequest>;

export const version = z.object({
  base_commit_sha: z.string().nullish(),
  start_commit_sha: z.string().nullish(),
  head_commit_sha: z.string().nullish(),
});

const position = z.object({
  base_sha: z.string().nullish(),
  head_sha: z.string().nullish(),
  old_path: z.string().nullish(),
  new_path: z.string().nullish(),
  old_line: z.number().nullish(),
  new_line: z.number().nullish(),
});
export type Position = z.output<typeof position>;

export const note = z.object({
  id: z.number(),
  body: z.string(),
  author,
  system: z.boolean(),
  created_at: timestamp,
  updated_at: timestamp,
  internal: z.boolean().nullish(),
  /** The name of `internal` before GitLab 15.3. */
  confidential: z.boolean().nullish(),
  resolvable: z.boolean().nullish(),
  resolved: z.boolean().nullish(),
  resolved_by: author,
  resolved_at: timestamp.nullish(),
  position: position.nullish(),
});
export type Note = z.output<typeof note>;

export const discussion = z.object({ id: z.string(), notes: z.array(note) });
export type Discussion = z.output<typeof discussion>;

/** An outside tracker's ticket has no address. */
export const closedIssue = z.object({ web_url: z.string().nullish() });

export const issue = z.object({
  web_url: z.string(),
  title: z.string(),
  description: z.string().nullish(),
  confidential: z.boolean(),
});

/** A job, a trigger of another pipeline, or an outside service's status. */
export const commitStatus = z.object({
  id: z.number(),
  name: z.string(),
  status: z.string(),
  allow_failure: z.boolean().nullish(),
  description: z.string().nullish(),
  target_url: z.string().nullish(),
});

export const commit = z.object({ message: z.string(), parent_ids: z.array(z.string()).nullish() });
