import * as z from 'zod';
import { timestamp } from '../client.ts';
import type { User } from '../forge.ts';

export const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z.object({ value: z.array(item) }).transform(({ value }) => value);

/** The descriptors of build services, service principals and the server's own identities. */
const SERVICE_DESCRIPTOR = /^(?:svc|aadsp|s2s)\./;

export const identity = z
  .object({
    id: z.string(),
    displayName: z.string().nullish(),
    uniqueName: z.string().nullish(),
    descriptor: z.string().nullish(),
    isContainer: z.boolean().nullish(),
  })
  .transform(
    (raw): User => ({
      id: raw.id,
      login: raw.uniqueName || raw.displayName || raw.id,
      isBot:
        raw.isContainer === true ||
        SERVICE_DESCRIPTOR.test(raw.descriptor ?? '') ||
        /^Build\\[\da-f-]{36}$/.test(raw.uniqueName ?? ''),
    }),
  );

const commit = z.object({ commitId: z.string() }).transform(({ commitId }) => commitId);

const repository = z.object({
  id: z.string(),
  name: z.string(),
  project: z.object({ id: z.string(), name: z.string(), visibility: z.string().optional() }),
});

export const listedPull = z.object({
  pullRequestId: z.number(),
  creationDate: timestamp,
  sourceRefName: z.string().nullish(),
});

export const pull = listedPull.extend({
  repository,
  title: z.string(),
  description: z.string().nullish(),
  createdBy: identity.nullish(),
  status: z.enum(['active', 'abandoned', 'completed']),
  isDraft: z.boolean().nullish(),
  sourceRefName: z.string(),
  targetRefName: z.string(),
  forkSource: z
    .object({
      name: z.string(),
      // The repository is cut down to its id when the fork is gone or closed to us.
      repository: z
        .object({ name: z.string(), project: z.object({ name: z.string() }) })
        .nullable()
        .catch(null),
    })
    .nullish(),
  lastMergeSourceCommit: commit.nullish(),
  lastMergeCommit: commit.nullish(),
  closedDate: timestamp.nullish(),
  completionOptions: z.object({ transitionWorkItems: z.boolean().nullish() }).nullish(),
});
export type RawPull = z.output<typeof pull>;

export const label = z.object({ name: z.string(), active: z.boolean().nullish() });

export const iteration = z.object({
  id: z.number(),
  createdDate: timestamp.nullish(),
  sourceRefCommit: commit.nullish(),
  commonRefCommit: commit.nullish(),
});
export type Iteration = z.output<typeof iteration>;

export const comment = z.object({
  id: z.number(),
  author: identity.nullish(),
  content: z.string().nullish(),
  commentType: z.string().nullish(),
  isDeleted: z.boolean().nullish(),
  publishedDate: timestamp,
  lastContentUpdatedDate: timestamp.nullish(),
  usersLiked: z.array(z.unknown()).nullish(),
});
export type RawComment = z.output<typeof comment>;

const position = z.object({ line: z.number().nullish() }).nullish();

export const thread = z.object({
  id: z.number(),
  status: z.string().nullish(),
  isDeleted: z.boolean().nullish(),
  publishedDate: timestamp,
  comments: z.array(comment).default([]),
  threadContext: z.object({ filePath: z.string().nullish(), leftFileEnd: position, rightFileEnd: position }).nullish(),
  properties: z.record(z.string(), z.object({ $value: z.unknown().optional() }).nullable()).nullish(),
  identities: z.record(z.string(), identity).nullish(),
});
export type RawThread = z.output<typeof thread>;

export const changes = z.object({
  changeEntries: z.array(
    z.object({
      changeTrackingId: z.number(),
      item: z.object({ path: z.string().nullish() }).nullish(),
      originalPath: z.string().nullish(),
    }),
  ),
  nextSkip: z.number().nullish(),
});

export const postedThread = z.object({ id: z.number(), comments: z.tuple([comment]) });

export const connectionData = z.object({
  authenticatedUser: z.object({
    id: z.string(),
    subjectDescriptor: z.string().nullish(),
    providerDisplayName: z.string().nullish(),
    properties: z.object({ Account: z.object({ $value: z.string() }).optional() }).nullish(),
  }),
});

export const policy = z.object({ isEnabled: z.boolean(), isBlocking: z.boolean(), isDeleted: z.boolean().nullish() });

export const codeSearch = z.object({
  infoCode: z.number().nullish(),
  results: z.array(z.object({ path: z.string() })),
});

export const workItem = z.object({
  fields: z.looseObject({
    'System.TeamProject': z.string(),
    'System.AreaPath': z.string(),
    'System.Title': z.string(),
  }),
  /** The format of each long field, on servers that have Markdown as well as HTML. */
  multilineFieldsFormat: z.record(z.string(), z.string()).nullish(),
});

export const status = z.object({
  id: z.number(),
  /** Absent while it is not set. */
  state: z.string().nullish(),
  context: z.object({ name: z.string(), genre: z.string().nullish() }),
  description: z.string().nullish(),
  targetUrl: z.string().nullish(),
  iterationId: z.number().nullish(),
  creationDate: timestamp,
});

const buildContext = z.object({
  buildId: z.number().nullish(),
  buildDefinitionName: z.string().nullish(),
  lastMergeSourceCommitId: z.string().nullish(),
  isExpired: z.boolean().nullish(),
});

/** Each kind of policy has settings and a context of its own shape. */
export const evaluation = z.object({
  status: z.string().nullish(),
  configuration: policy.extend({
    type: z.object({ id: z.string() }),
    settings: z
      .object({
        displayName: z.string().nullish(),
        statusName: z.string().nullish(),
        statusGenre: z.string().nullish(),
      })
      .catch({}),
  }),
  context: buildContext.catch({}),
});
export type Evaluation = z.output<typeof evaluation>;

export const listedCommit = z.object({
  commitId: z.string().regex(/^[0-9a-f]+$/),
  comment: z.string().default(''),
  commentTruncated: z.boolean().nullish(),
  parents: z.array(z.string()).nullish(),
});
