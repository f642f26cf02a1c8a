import * as z from 'zod';
import type { User } from '../forge.ts';

/** A repository's `KEY/slug`. The key is a project's, in any letter case, or `~` and a personal repository's owner. */
export function projectName(key: string, slug: string): string {
  return `${ownerName(key)}/${slug}`;
}

export function ownerName(key: string): string {
  return key.startsWith('~') ? key.toLowerCase() : key.toUpperCase();
}

export function splitProject(project: string): { key: string; slug: string } {
  const [key = '', ...slug] = project.split('/');
  return { key, slug: slug.join('/') };
}

const time = z.number().transform((milliseconds) => new Date(milliseconds));

export const user = z
  .object({ id: z.number(), name: z.string(), type: z.string().nullish() })
  .transform(({ id, name, type }): User => ({ id: String(id), login: name, isBot: type === 'SERVICE' }));

const author = user.nullable().catch(null);

export const ref = z.object({
  id: z.string(),
  latestCommit: z.string(),
  repository: z
    .object({
      slug: z.string(),
      archived: z.boolean().nullish(),
      public: z.boolean().nullish(),
      project: z.object({ key: z.string(), public: z.boolean().nullish() }),
    })
    .transform((raw) => ({
      project: projectName(raw.project.key, raw.slug),
      archived: raw.archived,
      isPublic: raw.project.public || (raw.public ?? null),
    })),
});

export const pull = z.object({
  id: z.number(),
  version: z.number(),
  title: z.string(),
  description: z.string().nullish(),
  author: z.object({ user: author }).nullish(),
  state: z.enum(['OPEN', 'MERGED', 'DECLINED']),
  draft: z.boolean().nullish(),
  fromRef: ref.partial({ repository: true }),
  toRef: ref,
  createdDate: time,
  updatedDate: time,
  closedDate: time.nullish(),
  properties: z
    .object({ commentCount: z.number().nullish(), mergeCommit: z.object({ id: z.string() }).nullish() })
    .nullish(),
});
export type RawPull = z.output<typeof pull>;

const anchor = z.object({
  // The specification has an object here, and servers a string.
  path: z
    .string()
    .or(z.object({ components: z.array(z.string()) }).transform(({ components }) => components.join('/'))),
  line: z.number().nullish(),
  lineType: z.string().nullish(),
  fileType: z.string().nullish(),
  orphaned: z.boolean().nullish(),
  multilineMarker: z.object({ startLine: z.number().nullish() }).nullish(),
});
export type Anchor = z.output<typeof anchor>;

const reaction = z.object({ emoticon: z.object({ shortcut: z.string() }), users: z.array(z.unknown()) });

export const comment = z.object({
  id: z.number(),
  version: z.number(),
  text: z.string().nullish(),
  author,
  createdDate: time,
  updatedDate: time.nullish(),
  /** `PENDING` in a review that is not yet published, and `RESOLVED` for a finished task. */
  state: z.string().nullish(),
  /** Absent on servers that cannot resolve threads. */
  threadResolved: z.boolean().nullish(),
  threadResolver: author,
  /** Who finished the task. */
  resolver: author,
  anchor: anchor.nullish(),
  properties: z.object({ reactions: z.array(reaction).catch([]) }).nullish(),
  get comments() {
    return z.array(comment).nullish();
  },
});
export type RawComment = z.output<typeof comment>;

/** The actions that are votes. `REVIEWED` is "needs work". */
export const VOTES = ['APPROVED', 'REVIEWED'];
const action = z.enum(['COMMENTED', 'REVIEW_COMMENTED', ...VOTES]);

const knownActivity = z.object({
  action,
  createdDate: time,
  user: author,
  commentAction: z.string().nullish(),
  comment: comment.nullish(),
  commentAnchor: anchor.nullish(),
});
export type Activity = z.output<typeof knownActivity>;

/** An activity, or null for an unknown action: those of plug-ins and later versions may have any shape. */
export const activity = z
  .looseObject({})
  .transform((row): unknown => (action.safeParse(row.action).success ? row : null))
  .pipe(knownActivity.nullable());

export const buildStatus = z.object({
  key: z.string(),
  state: z.string(),
  name: z.string().nullish(),
  description: z.string().nullish(),
  url: z.string().nullish(),
});

export const commit = z.object({ message: z.string(), parents: z.array(z.unknown()).nullish() });
