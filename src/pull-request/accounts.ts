import type { Access, Comment, Conversation, User } from '../forges/forge.ts';
import { type Envelope, envelopeOf } from './markers/marker.ts';

/** The accounts whose markers count. */
export interface Accounts {
  /** Null for a reader that is not the reviewer itself. */
  readonly self: User | null;
  /** Logins or ids. */
  readonly botAccounts: readonly string[];
  /** How the forge writes a mention. By default, as `@login`. */
  readonly mentionsOf?: Access['mentionsOf'];
  /** The ids of those who settle nothing by resolving a thread. */
  readonly unheard?: ReadonlySet<string>;
}

export function accountsOf({ self, mentionsOf }: Access, botAccounts: readonly string[]): Accounts {
  return { self, botAccounts, mentionsOf };
}

export interface MarkedComment {
  readonly comment: Comment;
  readonly envelope: Envelope;
}

/** Whether a user is among `names`, which are logins or ids as people write them in settings. */
export function isListed(user: User | null, names: readonly string[]): boolean {
  const known = user ? [user.login.toLowerCase(), user.id.toLowerCase()] : [];
  return names.some((name) => known.includes(name.replace(/^@/, '').toLowerCase()));
}

/** Like `isListed`, for lists that grant a right: there a nickname, which anyone can take, must not count. */
export function isVouchedFor(user: User, names: readonly string[]): boolean {
  return isListed(user.hasNickname ? { ...user, login: user.id } : user, names);
}

export function isOurAccount(user: User | null, accounts: Accounts): boolean {
  return user !== null && (user.id === accounts.self?.id || isVouchedFor(user, accounts.botAccounts));
}

/** The comments that we wrote, oldest first. With a personal token, our account writes others too. */
export function markedComments(conversation: Conversation, accounts: Accounts): MarkedComment[] {
  return commentsInOrder(conversation).flatMap((comment) => {
    const envelope = isOurAccount(comment.author, accounts) ? envelopeOf(comment.body) : null;
    return envelope ? [{ comment, envelope }] : [];
  });
}

export function commentsInOrder(conversation: Conversation): Comment[] {
  return conversation.threads
    .flatMap((thread) => thread.comments)
    .toSorted((a, b) => a.createdAt.getTime() - b.createdAt.getTime());
}

/** Whether we may read, quote and answer it. A marker gives away a Secondlook that runs under a person's name. */
export function isFromPerson(comment: Comment): boolean {
  return comment.author !== null && !comment.author.isBot && !comment.isInternal && !envelopeOf(comment.body);
}
