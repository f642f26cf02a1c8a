import type { Account, Anchor, Comment, Instance, Pull, Repository } from '../bitbucket/state.ts';
import { USERS } from '../fake-server.ts';

export interface DataCenter extends Instance {
  version: string;
  /** Only `X-AUSERNAME` is known to be sent by every server. */
  sendsUserId?: boolean;
  /** From 9.3. */
  keepsRanges: boolean;
  /** Old servers know only tasks. */
  resolvesThreads: boolean;
}

export const nameOf = ({ login, isToken }: Account) => (isToken ? 'access-token-user/2/17' : login);

export function userJson(account: Account) {
  const [name, type] = [nameOf(account), account.isToken ? 'SERVICE' : 'NORMAL'];
  return { id: account.id, name, slug: name.replaceAll('/', '_'), displayName: `Ms ${account.login}`, type };
}

function refJson({ name, isArchived = false, isPrivate }: Repository, branch: string, latestCommit: string) {
  const [key, slug] = name.split('/');
  const repository = {
    slug,
    archived: isArchived,
    public: !isPrivate,
    project: { key: key.toUpperCase(), public: false },
  };
  return { id: `refs/heads/${branch}`, displayId: branch, latestCommit, repository };
}

export function pullJson(pull: Pull) {
  const { title, description, draft = false, branch } = pull.fields;
  return {
    ...{ id: pull.id, version: pull.version, title, description, draft, state: pull.state },
    author: { user: userJson(USERS.dev), role: 'AUTHOR' },
    fromRef: refJson(pull.source, branch, pull.head),
    toRef: refJson(pull.repository, 'main', pull.repository.git.tip('main')),
    createdDate: pull.createdAt.getTime(),
    updatedDate: pull.updatedAt.getTime(),
    closedDate: pull.closedAt?.getTime(),
    properties: {
      commentCount: pull.comments.length || undefined,
      mergeCommit: pull.mergeCommit && { id: pull.mergeCommit },
    },
  };
}

export function lineTypeOf(pull: Pull, anchor: Anchor, line: number): string | undefined {
  const row = pull.hunkOf(anchor)?.find((each) => each[`${anchor.side}Line`] === line);
  return row?.kind.toUpperCase();
}

export function anchorJson(pull: Pull, comment: Comment) {
  if (!comment.anchor) return undefined;
  const { path, side, startLine, line } = comment.anchor;
  const now = pull.lineNow(comment);
  return {
    ...{ diffType: 'EFFECTIVE', path, line: now ?? line, orphaned: now === null },
    ...(side === 'new' ? { fileType: 'TO', lineType: 'ADDED' } : { fileType: 'FROM', lineType: 'REMOVED' }),
    multilineMarker: startLine < line ? { startLine: startLine + (now ?? line) - line } : undefined,
  };
}

export function commentJson(pull: Pull, comment: Comment) {
  const { id, version, text, resolvedBy, finishedBy } = comment;
  const reactions = [...new Set(comment.reactions.map(({ name }) => name))].map((shortcut) => ({
    emoticon: { shortcut },
    users: comment.reactions.filter(({ name }) => name === shortcut).map(({ by }) => userJson(by)),
  }));
  const resolution = { threadResolved: Boolean(resolvedBy), threadResolver: resolvedBy && userJson(resolvedBy) };
  return {
    ...{ id, version, text, author: userJson(comment.author), severity: 'NORMAL' },
    ...((pull.instance as DataCenter).resolvesThreads && resolution),
    state: comment.isPending ? 'PENDING' : 'OPEN',
    ...(finishedBy && { severity: 'BLOCKER', state: 'RESOLVED', resolver: userJson(finishedBy) }),
    createdDate: comment.createdAt.getTime(),
    updatedDate: comment.updatedAt.getTime(),
    properties: { repositoryId: 17, reactions: reactions.length > 0 ? reactions : undefined },
    comments: pull.comments.filter(({ parent }) => parent === comment).map((reply) => commentJson(pull, reply)),
  };
}

/** Newest first, with an action that no version documents. */
export function activitiesJson(pull: Pull): object[] {
  const entry = (action: string, by: Account, at: Date) => ({ action, user: userJson(by), createdDate: at.getTime() });
  return [
    entry('OPENED', USERS.dev, pull.createdAt),
    { action: 'ADDED_BY_A_PLUGIN', createdDate: pull.createdAt.getTime(), comment: 'Any shape is allowed' },
    ...pull.votes.map(({ by, at, approves }) => entry(approves ? 'APPROVED' : 'REVIEWED', by, at)),
    ...pull.comments.map((comment) => ({
      ...entry('COMMENTED', comment.author, comment.createdAt),
      commentAction: comment.parent ? 'REPLIED' : 'ADDED',
      comment: commentJson(pull, comment),
      commentAnchor: anchorJson(pull, comment),
    })),
  ]
    .sort((a, b) => a.createdDate - b.createdDate)
    .reverse();
}
