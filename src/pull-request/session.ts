import { sarifDigest } from '../checks/sarif-import.ts';
import { loadSettings } from '../config/load.ts';
import { operatorSettings } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { isRulesFile } from '../context/rules/rules-files.ts';
import type { Change } from '../core/change.ts';
import { UsageError } from '../core/errors.ts';
import { NO_USAGE, type Notice, type Usage } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { OpenChange } from '../core/snapshot.ts';
import { NO_MODEL } from '../engines/model-spec.ts';
import type { Forge, PullRequest } from '../forges/forge.ts';
import { openPullRequestRepository, type PullRequestRepository } from '../git/pull-request-repository.ts';
import { openReview, type ReviewSession } from '../review/session.ts';
import { commentsInOrder, isListed, isVouchedFor } from './accounts.ts';
import type { Commits } from './markers/payloads.ts';
import type { PullRequestRun } from './run.ts';
import { asksForNoModel, type ForgeSnapshot, type PullRequestState, withRepository } from './state.ts';

export interface Workspace {
  readonly situation: PullRequestState;
  /** Fetches the change and connects the models, which a run with nothing to do never needs. */
  openCode(): Promise<Code>;
  usage(): Usage;
  close(): Promise<void>;
}

export interface Code {
  readonly session: ReviewSession;
  readonly repository: PullRequestRepository;
  readonly today: Commits;
  readonly notices: readonly Notice[];
}

/** The change is past a limit, which its author should hear of as well as the operator. */
export class ChangeRefusedError extends UsageError {}

/** No model can be connected. Thrown before anything is written, so a job without secrets can go on with the checks. */
export class NoModelError extends UsageError {}

export async function openWorkspace(run: PullRequestRun, reading: ForgeSnapshot): Promise<Workspace> {
  const { forge, layers, masker, network, preview } = run;
  const scope = run;
  const { pullRequest } = reading;
  const remote = await forge.gitRemote(pullRequest);
  const searchCode = forge.searchCode?.bind(forge);
  const where = { remote, targetBranch: pullRequest.targetBranch, checkout: run.checkout, searchCode };
  const repository = await openPullRequestRepository(where, operatorSettings(layers), network, scope);
  const opened: Array<{ close(): Promise<void> }> = [repository];
  let connected: ReviewSession | undefined;

  async function openCode({ settings }: PullRequestState): Promise<Code> {
    const source = await repository
      .openChange(pullRequest, settings.ignore, settings.encodings)
      .catch((error: unknown) => {
        throw error instanceof UsageError ? new ChangeRefusedError(error.message) : error;
      });
    opened.push(source);
    const closesLinks = (await leadsElsewhere(source, settings)) && !(await isInsiders(forge, pullRequest, settings));
    const parts = { masker, network, scope, forgeRemote: remote, cacheAnswers: false, preview };
    const session = await openReview({
      ...parts,
      ...(closesLinks ? confined(source, settings) : { source, settings }),
    }).catch((error: unknown) => {
      throw error instanceof UsageError ? new NoModelError(error.message) : error;
    });
    opened.push(session);
    connected = session;
    if (session.gateway.finders.length === 0 && !asksForNoModel(settings) && !preview) throw new NoModelError(NO_MODEL);
    const today = { base: source.change.base ?? pullRequest.head, head: pullRequest.head };
    return { session, repository, today, notices: noticesFor(source.change, closesLinks) };
  }

  async function close(): Promise<void> {
    for (const resource of opened.toReversed()) await resource.close();
  }

  try {
    const target = await repository.target();
    const settings = await loadSettings(layers, target.files);
    const linted = await sarifDigest(settings, scope.cwd);
    const situation = { ...(await withRepository(forge, reading, settings, target.commit)), linted };
    warnOfNicknames(situation, scope);
    return {
      situation,
      openCode: () => openCode(situation),
      usage: () => connected?.gateway.usage() ?? NO_USAGE,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function noticesFor({ files }: Change, closesLinks: boolean): Notice[] {
  const rules = new Set(files.flatMap(({ path, oldPath }) => [path, oldPath]).filter(isRulesFile));
  const notices = [...rules].map((detail): Notice => ({ kind: 'changes-review-rules', detail }));
  // The names of private repositories are not for an outsider either.
  return closesLinks ? [...notices, { kind: 'links-closed', detail: '' }] : notices;
}

async function leadsElsewhere(source: OpenChange, { link, context }: Settings): Promise<boolean> {
  return link.length > 0 || (context === 'repo' && (await source.roots()).some(({ kind }) => kind === 'submodule'));
}

/** Our token may open repositories that the author cannot read, and a model can be talked into quoting them. */
function confined(source: OpenChange, settings: Settings): { source: OpenChange; settings: Settings } {
  return {
    source: { ...source, roots: async () => (await source.roots()).filter(({ kind }) => kind !== 'submodule') },
    settings: { ...settings, link: [] },
  };
}

/** Where the forge will not tell who is a member, a branch in the project itself shows the right to push. */
async function isInsiders(forge: Forge, { author, isFork }: PullRequest, settings: Settings): Promise<boolean> {
  if (author === null) return false;
  return isVouchedFor(author, settings.trustedUsers) || ((await forge.isMember(author)) ?? !isFork);
}

/** Whoever wrote a nickname in a list would otherwise never learn why it has no effect. */
function warnOfNicknames({ conversation, pullRequest, settings }: PullRequestState, scope: RunScope): void {
  const authors = commentsInOrder(conversation).map(({ author }) => author);
  const people = new Map([pullRequest.author, ...authors].flatMap((user) => (user ? [[user.id, user]] : [])));
  for (const user of people.values()) {
    for (const list of ['trustedUsers', 'botAccounts'] as const) {
      if (!isListed(user, settings[list]) || isVouchedFor(user, settings[list])) continue;
      const text = `"${user.login}" in ${list} does not count for a person, since anyone can take a nickname. List the id.`;
      scope.progress({ kind: 'warning', text });
    }
  }
}
