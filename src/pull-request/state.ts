import { operatorSettings } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { remember } from '../core/collections.ts';
import { isNone } from '../engines/model-spec.ts';
import type { Access, Conversation, Forge, PullRequest, User } from '../forges/forge.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import { type Accounts, isListed, isOurAccount, isVouchedFor } from './accounts.ts';
import { type History, readHistory } from './markers/history.ts';
import type { PullRequestRun } from './run.ts';

/** What the forge shows of a pull request at one moment. */
export interface ForgeSnapshot {
  readonly pullRequest: PullRequest;
  readonly access: Access;
  readonly accounts: Accounts;
  readonly conversation: Conversation;
  readonly history: History;
}

/** All that deciding needs. */
export interface PullRequestState extends ForgeSnapshot {
  readonly settings: Settings;
  readonly words: Messages['pullRequest'];
  /** The ids of those who may command and dismiss, among the people who wait for an answer. */
  readonly trusted: ReadonlySet<string>;
  /** The same question of anyone, which may take a request. Null when the forge will not tell. */
  isHeard(user: User): Promise<boolean | null>;
  /** Where the settings and guidelines were read. */
  readonly rulesCommit: string | null;
  /** A digest of the SARIF reports that this run was given. */
  readonly linted?: string | null;
}

export async function readForge(forge: Forge, access: Access, accounts: Accounts): Promise<ForgeSnapshot> {
  const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
  return { pullRequest, access, accounts, conversation, history: readHistory(conversation, accounts) };
}

/** For when the repository's own settings are not needed, or cannot be had. */
export function withoutRepository(run: PullRequestRun, reading: ForgeSnapshot): PullRequestState {
  return situationOf(run.forge, reading, operatorSettings(run.layers), null);
}

export async function withRepository(
  forge: Forge,
  reading: ForgeSnapshot,
  loaded: Settings,
  rulesCommit: string,
): Promise<PullRequestState> {
  const situation = await withConversation(situationOf(forge, reading, loaded, rulesCommit), reading.conversation);
  return { ...situation, trusted: await trustedPeople(situation) };
}

function situationOf(
  forge: Forge,
  reading: ForgeSnapshot,
  loaded: Settings,
  rulesCommit: string | null,
): PullRequestState {
  const { author } = reading.pullRequest;
  const settings = inAuthorsLanguage(loaded, author);
  const memberships = new Map<string, Promise<boolean | null>>();
  const isHeard = async (user: User): Promise<boolean | null> =>
    isVouchedFor(user, settings.trustedUsers) ||
    (!user.isBot && (user.id === author?.id || remember(memberships, user.id, () => forge.isMember(user))));
  return {
    ...reading,
    settings,
    words: messagesFor(settings.language).pullRequest,
    trusted: new Set(),
    isHeard,
    rulesCommit,
  };
}

/**
 * Reads the history from a conversation, without the threads that an outsider or a bot has resolved counting as
 * settled. Where the forge will not tell who is a member, being allowed to resolve a thread shows it.
 */
export async function withConversation(
  situation: PullRequestState,
  conversation: Conversation,
): Promise<PullRequestState> {
  const { accounts, isHeard } = situation;
  const atFaceValue = readHistory(conversation, accounts);
  const settling = atFaceValue.findings
    .filter(({ state }) => state === 'resolved' || state === 'wont-fix')
    .map(({ posted, note }) => posted?.thread.id ?? note.raisedIn?.threadId);
  const unheard = new Set<string>();
  for (const { id, resolvedBy } of conversation.threads) {
    if (!resolvedBy || !settling.includes(id) || isOurAccount(resolvedBy, accounts)) continue;
    if ((await isHeard(resolvedBy)) === false) unheard.add(resolvedBy.id);
  }
  const history = unheard.size > 0 ? readHistory(conversation, { ...accounts, unheard }) : atFaceValue;
  return { ...situation, conversation, history };
}

export function asksForNoModel(settings: Settings): boolean {
  return settings.model.some(isNone);
}

async function trustedPeople({ history, isHeard }: PullRequestState): Promise<Set<string>> {
  const waiting = history.remarks
    .filter(
      (remark) => !remark.isAnswered && (remark.finding !== null || remark.command !== null || remark.addressesUs),
    )
    .flatMap(({ comment }) => comment.author ?? []);
  const trusted = new Set<string>();
  for (const user of waiting) if (await isHeard(user)) trusted.add(user.id);
  return trusted;
}

export function inAuthorsLanguage(settings: Settings, author: User | null): Settings {
  const own = Object.entries(settings.authorLanguages).find(([name]) => isListed(author, [name]));
  return own ? { ...settings, language: own[1] } : settings;
}
