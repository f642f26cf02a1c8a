import * as z from 'zod';
import { timestamp } from '../client.ts';
import type { User } from '../forge.ts';

/**
 * An account. People choose their own nickname, which need not be unique; one that could pass for an id is not used.
 */
export const account = z
  .object({
    type: z.string(),
    uuid: z.string(),
    account_id: z.string().nullish(),
    nickname: z.string().nullish(),
    display_name: z.string().nullish(),
  })
  .transform(({ type, uuid, account_id, nickname, display_name }): User => {
    const name = nickname || display_name;
    const login = name && !name.startsWith('{') ? name : uuid;
    const user = { id: uuid, login, ...(account_id && { mentionId: account_id }) };
    return type === 'app_user' ? { ...user, isBot: true } : { ...user, isBot: false, hasNickname: true };
  });

/** A deleted account is null, or has no id. */
const author = account.nullable().catch(null);

/** A commit, whose hash has twelve digits in a pull request and is whole at the commit's own address. */
export const commit = z.object({ hash: z.string().regex(/^[0-9a-f]+$/) });

const branch = z.object({ name: z.string() });

export const listedPull = z.object({
  id: z.number(),
  created_on: timestamp,
  updated_on: timestamp,
  comment_count: z.number().nullish(),
  title: z.string(),
  draft: z.boolean().nullish(),
  source: z.object({ branch: branch.nullish(), commit: commit.nullish() }),
});

const repository = z.object({ full_name: z.string() });

export const pull = listedPull.extend({
  description: z.string().nullish(),
  summary: z.object({ raw: z.string().nullish() }).nullish(),
  author,
  state: z.string(),
  /** The source has no repository once its fork is deleted. */
  source: z.object({ branch, commit: commit.nullish(), repository: repository.nullish() }),
  destination: z.object({ branch, repository }),
  merge_commit: commit.nullish(),
});
export type RawPull = z.output<typeof pull>;

export const comment = z.object({
  id: z.number(),
  content: z.object({ raw: z.string().nullish() }).nullish(),
  user: author,
  created_on: timestamp,
  updated_on: timestamp.nullish(),
  deleted: z.boolean().nullish(),
  pending: z.boolean().nullish(),
  parent: z.object({ id: z.number() }).nullish(),
  inline: z
    .object({ path: z.string(), from: z.number().nullish(), to: z.number().nullish(), outdated: z.boolean().nullish() })
    .nullish(),
  /** Present, though perhaps empty, on the first comment of a resolved thread. */
  resolution: z.object({ user: author }).nullish(),
});
export type RawComment = z.output<typeof comment>;

const vote = z.object({ date: timestamp, user: author });

export const activity = z.object({
  approval: vote.nullish(),
  changes_requested: vote.nullish(),
  update: z.object({ state: z.string().nullish(), date: timestamp.nullish() }).nullish(),
});
export type Activity = z.output<typeof activity>;

export const buildStatus = z.object({
  key: z.string(),
  state: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  url: z.string().nullish(),
  updated_on: timestamp,
  links: z.object({ commit: z.object({ href: z.string() }) }),
});

export const listedCommit = z.object({ message: z.string(), parents: z.array(z.unknown()).nullish() });
