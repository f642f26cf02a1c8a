import { type LinterReport, readLinterReports, sarifDigest } from '../checks/sarif-import.ts';
import { type SettingsReader, settingsReader } from '../config/repository-layers.ts';
import { type ResolvedSettings, resolveSettings } from '../config/resolve.ts';
import { remember } from '../core/collections.ts';
import type { FailedCheck } from '../core/purpose.ts';
import type { Access, Conversation, Forge, PullRequest, User } from '../forges/forge.ts';
import type { PullRequestRepository } from '../git/pull-request-repository.ts';
import { sharedReader } from '../git/shared-settings.ts';
import { type Messages, messagesFor } from '../i18n/messages.ts';
import type { Run } from '../run/run.ts';
import { type Accounts, commentsInOrder, isListed, isOurAccount, isVouchedFor } from './accounts.ts';
import { type History, readHistory } from './markers/history.ts';
import { namedTicketsDigest, readFailedChecks } from './purpose.ts';

/** What the forge shows of a pull request at one moment. */
export interface ForgeSnapshot {
  readonly forge: Forge;
  readonly pullRequest: PullRequest;
  readonly access: Access;
  readonly accounts: Accounts;
  readonly conversation: Conversation;
  readonly history: History;
}

/** A pull request with the settings that apply to it, and who is heard on it. */
export interface PullRequestState extends ForgeSnapshot {
  /** Of the folders' settings, these have only what bears on our notes and near misses, until the change is read. */
  readonly settings: ResolvedSettings;
  readonly reader: SettingsReader;
  readonly words: Messages['pullRequest'];
  /** Whether someone may command and dismiss. It may take a request, and is null when the forge will not tell. */
  isHeard(user: User): Promise<boolean | null>;
  /** The ids of those who are heard, among the people who wait for an answer. */
  readonly trusted: ReadonlySet<string>;
  /** The commit from which the settings and guidelines were read. */
  readonly rulesCommit: string | null;
  /** The SARIF reports that this run was given. They are read once, since one may be a pipe. */
  readonly linterReports: readonly LinterReport[];
  /** A digest of those reports. */
  readonly linted: string | null;
  /** The checks that have failed on the head; null if they were not read. */
  readonly failedChecks: readonly FailedCheck[] | null;
  /** A digest of the tickets that the pull request's text names. */
  readonly namedTickets: string | null;
}

export async function readForge(forge: Forge, access: Access, accounts: Accounts): Promise<ForgeSnapshot> {
  const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
  return { forge, pullRequest, access, accounts, conversation, history: readHistory(conversation, accounts) };
}

/** Reads the target branch's settings, if there is a repository, and asks the forge who is heard. */
export async function loadState(
  run: Run,
  snapshot: ForgeSnapshot,
  repository: PullRequestRepository | undefined,
): Promise<PullRequestState> {
  if (!repository) return withConversation(stateWithoutRepository(run, snapshot), snapshot.conversation);
  const { forge, pullRequest, access } = snapshot;
  const [target, failedChecks] = await Promise.all([repository.target(), readFailedChecks(run, forge, pullRequest)]);
  const reader = await targetReader(run, repository);
  const { notes, summary } = snapshot.history;
  const listed = [...(notes?.kept ?? []), ...(summary?.payload?.verdicts ?? [])];
  const settings = await reader.settings({ paths: listed.map(({ finding }) => finding.path) });
  const linterReports = await readLinterReports(settings, run.cwd);
  const state = await withConversation(stateWith(snapshot, settings, reader), snapshot.conversation);
  const trusted = await trustedPeople(state);
  warnOfNicknames(run, state);
  if (!access.capabilities.labels && settings.skipLabels.length + settings.onlyLabels.length > 0)
    run.progress({ kind: 'warning', text: 'This forge has no labels, so skipLabels and onlyLabels are ignored.' });
  return {
    ...state,
    trusted,
    rulesCommit: target.commit,
    linterReports,
    linted: sarifDigest(linterReports),
    failedChecks,
    namedTickets: namedTicketsDigest(run, state),
  };
}

/** Reads settings from the target branch, and shared ones from default branches: a pull request can edit neither. */
export async function targetReader(run: Run, repository: PullRequestRepository): Promise<SettingsReader> {
  return settingsReader(run.layers, (await repository.target()).files, sharedReader(run, repository.remote));
}

/** The state under the operator's settings alone, for when the repository's are not needed or cannot be had. */
export function stateWithoutRepository(run: Run, snapshot: ForgeSnapshot): PullRequestState {
  return stateWith(snapshot, resolveSettings(run.layers), settingsReader(run.layers, null));
}

function stateWith(snapshot: ForgeSnapshot, loaded: ResolvedSettings, reader: SettingsReader): PullRequestState {
  const { author } = snapshot.pullRequest;
  const settings = inAuthorsLanguage(loaded, author);
  const words = messagesFor(settings.language).pullRequest;
  const memberships = new Map<string, Promise<boolean | null>>();
  const isHeard = async (user: User): Promise<boolean | null> =>
    isVouchedFor(user, settings.trustedUsers) ||
    (!user.isBot && (user.id === author?.id || remember(memberships, user.id, () => snapshot.forge.isMember(user))));
  return {
    ...snapshot,
    settings,
    reader,
    words,
    isHeard,
    trusted: new Set(),
    rulesCommit: null,
    linterReports: [],
    linted: null,
    failedChecks: null,
    namedTickets: null,
  };
}

export function inAuthorsLanguage(settings: ResolvedSettings, author: User | null): ResolvedSettings {
  const own = Object.entries(settings.authorLanguages).find(([name]) => isListed(author, [name]));
  return own ? { ...settings, language: own[1] } : settings;
}

/**
 * Reads the history from a conversation. A thread that an outsider or a bot has resolved does not count as settled.
 * Where the forge will not tell who is a member, being allowed to resolve a thread shows it.
 */
export async function withConversation(state: PullRequestState, conversation: Conversation): Promise<PullRequestState> {
  const { accounts, isHeard } = state;
  const atFaceValue = readHistory(conversation, accounts);
  const settling = atFaceValue.findings
    .filter((tracked) => tracked.state === 'resolved' || tracked.state === 'wont-fix')
    .map(({ posted, annotation }) => posted?.thread.id ?? annotation.raisedIn?.threadId);
  const unheard = new Set<string>();
  for (const { id, resolvedBy } of conversation.threads) {
    if (!resolvedBy || !settling.includes(id) || isOurAccount(resolvedBy, accounts)) continue;
    if ((await isHeard(resolvedBy)) === false) unheard.add(resolvedBy.id);
  }
  const history = unheard.size > 0 ? readHistory(conversation, { ...accounts, unheard }) : atFaceValue;
  return { ...state, conversation, history };
}

async function trustedPeople({ history, isHeard }: PullRequestState): Promise<Set<string>> {
  const waiting = history.remarks
    .filter(
      ({ isAnswered, finding, command, addressesUs }) =>
        !isAnswered && (finding !== null || command !== null || addressesUs),
    )
    .flatMap(({ comment }) => comment.author ?? []);
  const trusted = new Set<string>();
  for (const user of waiting) if (await isHeard(user)) trusted.add(user.id);
  return trusted;
}

/** Warns of a nickname in a list that needs ids. Whoever wrote it would otherwise never learn why it has no effect. */
function warnOfNicknames(run: Run, { conversation, pullRequest, settings }: PullRequestState): void {
  const authors = commentsInOrder(conversation).map(({ author }) => author);
  const people = new Map([pullRequest.author, ...authors].flatMap((user) => (user ? [[user.id, user]] : [])));
  for (const user of people.values()) {
    for (const list of ['trustedUsers', 'botAccounts'] as const) {
      if (!isListed(user, settings[list]) || isVouchedFor(user, settings[list])) continue;
      const text = `"${user.login}" in ${list} does not count for a person, since anyone can take a nickname. List the id.`;
      run.progress({ kind: 'warning', text });
    }
  }
}
