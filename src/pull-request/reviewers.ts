import { groupBy } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import type { Reviewer } from '../core/report.ts';
import type { Access, Conversation, Forge, User } from '../forges/forge.ts';
import { type Accounts, commentsInOrder, isVouchedFor } from './accounts.ts';
import { envelopeOf } from './markers/marker.ts';

// A reader who is not the reviewer has to tell whose markers to read, and anybody can type one into a comment. So each
// account gets a history of its own, in which no other account's marker can hide or settle a finding.

/** The accounts that make up one history. */
export interface ReviewerGroup {
  readonly reviewers: readonly Reviewer[];
  readonly accounts: Accounts;
}

const MOST_TRUSTED_FIRST: ReadonlyArray<Reviewer['standing']> = ['named', 'project', 'own', 'unconfirmed', 'stranger'];

/** Every account that has posted a summary or a finding, in the order in which they began. */
export async function findReviewers(
  forge: Forge,
  access: Access,
  conversation: Conversation,
  botAccounts: readonly string[],
): Promise<Reviewer[]> {
  const authors = commentsInOrder(conversation).flatMap(({ author, body }) =>
    author && /^(summary|finding|ledger)$/.test(envelopeOf(body)?.kind ?? '') ? author : [],
  );
  const reviewers: Reviewer[] = [];
  for (const [user] of groupBy(authors, ({ id }) => id)) {
    const isMember = await forge.isMember(user).catch((error: unknown) => {
      if (error instanceof ServiceError) return null;
      throw error;
    });
    const { id, login, isBot } = user;
    const standing = isVouchedFor(user, botAccounts) ? 'named' : standingOf(user, isMember, access);
    reviewers.push({ id, account: user.hasNickname ? id : login, login, isBot, isMember, standing });
  }
  return reviewers;
}

function standingOf(user: User, isMember: boolean | null, { self, capabilities }: Access): Reviewer['standing'] {
  if (user.id === self.id) return 'own';
  // Elsewhere a bot is never a member, and can comment only once an administrator has let it in.
  if (isMember || (user.isBot && !capabilities.hasStrangersBots)) return 'project';
  return isMember === null || capabilities.reviewerIsNoMember ? 'unconfirmed' : 'stranger';
}

/**
 * The histories to read, most trusted first. Named accounts share one, as they do in a review, since each carries on
 * the work of the one before. The token's own account joins them unless it is the author's.
 */
export function groupReviewers(
  reviewers: readonly Reviewer[],
  { self, mentionsOf }: Access,
  author: User | null,
  botAccounts: readonly string[],
): ReviewerGroup[] {
  const isSelfReviewer = self.id !== author?.id && reviewers.some(({ standing }) => standing === 'named');
  const isJoined = ({ standing }: Reviewer): boolean => standing === 'named' || (standing === 'own' && isSelfReviewer);
  const joined = reviewers.filter(isJoined);
  const apart = reviewers
    .filter((reviewer) => !isJoined(reviewer) && reviewer.standing !== 'stranger')
    .sort((a, b) => MOST_TRUSTED_FIRST.indexOf(a.standing) - MOST_TRUSTED_FIRST.indexOf(b.standing));
  const named = { reviewers: joined, accounts: { self: isSelfReviewer ? self : null, botAccounts, mentionsOf } };
  return [
    ...(joined.length > 0 ? [named] : []),
    // `self` is matched by id alone, while a list would also match a stranger whose login is that number.
    ...apart.map((reviewer) => ({ reviewers: [reviewer], accounts: { self: reviewer, botAccounts: [], mentionsOf } })),
  ];
}
