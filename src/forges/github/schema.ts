import * as z from 'zod';
import { timestamp } from '../client.ts';
import type { Comment, PullRequest, User } from '../forge.ts';

export const restUser = z
  .object({ id: z.number(), login: z.string(), type: z.string() })
  .transform(({ id, login, type }): User => ({ id: String(id), login, isBot: type === 'Bot' }))
  .nullable()
  // Whatever a deleted account wrote is shown as this one's.
  .transform((user) => (user?.login === 'ghost' ? null : user));

/** An account in GraphQL, selected with `ACTOR`. GraphQL drops the `[bot]` that people see and write in settings. */
export const graphqlUser = z
  .object({ __typename: z.string(), login: z.string(), databaseId: z.number().nullish() })
  .transform(({ __typename, login, databaseId }): User => {
    const fullLogin = __typename === 'Bot' && !login.endsWith('[bot]') ? `${login}[bot]` : login;
    return { id: String(databaseId ?? fullLogin), login: fullLogin, isBot: fullLogin.endsWith('[bot]') };
  });

export const ACTOR = '__typename login ... on User { databaseId } ... on Bot { databaseId }';

/** Each kind of comment has its own series of numbers, so our ids carry the prefix that its link has. */
export const COMMENT_PREFIXES = { general: 'issuecomment-', inline: 'discussion_r', review: 'pullrequestreview-' };

const branch = z.object({ ref: z.string(), sha: z.string(), repo: z.object({ id: z.number() }).nullable() });

export const listedPull = z.object({ number: z.number(), created_at: timestamp, updated_at: timestamp, head: branch });

export const pull = listedPull
  .extend({
    html_url: z.string(),
    title: z.string(),
    body: z.string().nullable(),
    user: restUser,
    state: z.enum(['open', 'closed']),
    draft: z.boolean().optional(),
    merged: z.boolean(),
    labels: z.array(z.object({ name: z.string() })),
    base: branch,
    closed_at: timestamp.nullable(),
    merge_commit_sha: z.string().nullish(),
  })
  .transform(
    (raw): PullRequest => ({
      number: raw.number,
      url: raw.html_url,
      title: raw.title,
      description: raw.body ?? '',
      author: raw.user,
      state: raw.merged ? 'merged' : raw.state,
      isDraft: raw.draft ?? false,
      isFork: raw.head.repo?.id !== raw.base.repo?.id,
      labels: raw.labels.map(({ name }) => name),
      sourceBranch: raw.head.ref,
      targetBranch: raw.base.ref,
      head: raw.head.sha,
      // `base.sha` is a tip that the target branch once had.
      mergeBase: null,
      createdAt: raw.created_at,
      closedAt: raw.closed_at,
      // Until the merge, this field names a test merge.
      mergeCommit: raw.merged ? (raw.merge_commit_sha ?? null) : null,
    }),
  );

export const review = z.object({
  id: z.number(),
  user: restUser,
  state: z.string(),
  body: z.string().nullable(),
  submitted_at: timestamp.nullish(),
});

/** `permission` calls triage `read`, and a custom role has a name of its own, so only `permissions` tells one based on it. */
export const role = z.object({
  permission: z.string(),
  role_name: z.string().nullish(),
  user: z.object({ permissions: z.object({ triage: z.boolean().optional() }).optional() }).nullish(),
});

export const pendingReview = z.object({ id: z.number(), node_id: z.string() });

export const postedComment = z
  .object({
    id: z.number(),
    user: restUser,
    body: z.string(),
    html_url: z.string(),
    created_at: timestamp,
    updated_at: timestamp,
  })
  .transform((raw): Comment => {
    const id = COMMENT_PREFIXES.general + raw.id;
    const times = { createdAt: raw.created_at, updatedAt: raw.updated_at };
    return { id, threadId: id, author: raw.user, body: raw.body, url: raw.html_url, isInternal: false, ...times };
  });

export const changedFile = z.object({ filename: z.string(), patch: z.string().optional() });
export const reacted = z.object({
  id: z.number(),
  reactions: z.object({ '+1': z.number(), '-1': z.number() }).optional(),
});
export const codeSearch = z.object({ items: z.array(z.object({ path: z.string() })) });
export const rule = z.object({
  parameters: z.object({ required_review_thread_resolution: z.boolean().optional() }).nullish(),
});

export const graphqlAnswer = z.object({
  data: z.unknown().optional(),
  errors: z.array(z.object({ type: z.string().optional(), message: z.string() })).optional(),
});

export interface Page<T> {
  readonly nodes: T[];
  readonly pageInfo: { readonly hasNextPage: boolean; readonly endCursor: string | null };
}

export const pageOf = <T>(node: z.ZodType<T>): z.ZodType<Page<T>> =>
  z.object({
    nodes: z.array(node.nullable()).transform((nodes) => nodes.filter((item) => item !== null)),
    pageInfo: z.object({ hasNextPage: z.boolean(), endCursor: z.string().nullable() }),
  });

export const comment = z.object({
  fullDatabaseId: z.string(),
  body: z.string(),
  url: z.string(),
  createdAt: timestamp,
  updatedAt: timestamp,
  publishedAt: timestamp.nullish(),
  state: z.string().optional(),
  author: graphqlUser.nullable(),
  editor: graphqlUser.nullable(),
});
export type RawComment = z.output<typeof comment>;

export const thread = z.object({
  id: z.string(),
  isResolved: z.boolean(),
  resolvedBy: graphqlUser.nullable(),
  path: z.string(),
  line: z.number().nullable(),
  diffSide: z.enum(['LEFT', 'RIGHT']),
  comments: pageOf(comment),
});
export type RawThread = z.output<typeof thread>;

export const firstPages = z.object({
  repository: z.object({
    pullRequest: z.object({
      id: z.string(),
      comments: pageOf(comment),
      reviews: pageOf(comment),
      reviewThreads: pageOf(thread),
    }),
  }),
});

export const identity = z.object({
  viewer: graphqlUser,
  repository: z.object({ isPrivate: z.boolean(), pullRequest: z.object({ baseRefName: z.string() }) }),
});

export const protection = z.object({
  repository: z.object({
    ref: z.object({ refUpdateRule: z.object({ requiresConversationResolution: z.boolean() }).nullable() }).nullable(),
  }),
});

export const resolved = z.object({ resolveReviewThread: z.object({ thread: z.object({ isResolved: z.boolean() }) }) });

export const closingIssues = z.object({
  repository: z.object({
    pullRequest: z.object({
      closingIssuesReferences: pageOf(
        z.object({ number: z.number(), repository: z.object({ nameWithOwner: z.string() }) }),
      ).nullable(),
    }),
  }),
});

export const issue = z.object({
  html_url: z.url(),
  title: z.string(),
  body: z.string().nullish(),
  pull_request: z.object({}).nullish(),
});

export const checkRuns = z.object({
  total_count: z.number(),
  check_runs: z.array(
    z.object({
      id: z.number(),
      name: z.string(),
      conclusion: z.string().nullable(),
      html_url: z.string().nullable(),
      output: z.object({ title: z.string().nullable() }),
      app: z.object({ id: z.number() }).nullable(),
    }),
  ),
});

export const combinedStatus = z.object({
  total_count: z.number(),
  statuses: z.array(
    z.object({
      id: z.number(),
      context: z.string(),
      state: z.string(),
      description: z.string().nullable(),
      target_url: z.string().nullable(),
    }),
  ),
});

export const commit = z.object({ commit: z.object({ message: z.string() }), parents: z.array(z.unknown()) });
