import { pathsOf } from '../config/repository-layers.ts';
import { operatorSettings, projectOf, type SettingsLayers } from '../config/resolve.ts';
import type { ChangedFile } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import { UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import type { Notice } from '../core/report.ts';
import { NO_MODEL } from '../engines/model-spec.ts';
import type { Forge, PullRequest } from '../forges/forge.ts';
import { openPullRequestRepository, type PullRequestRepository } from '../git/pull-request-repository.ts';
import {
  asksForNoModel,
  NoModelError,
  openReview,
  type ReviewSession,
  type SessionOptions,
} from '../review/session.ts';
import type { Run } from '../run/run.ts';
import { isVouchedFor } from './accounts.ts';
import { isSamePatch } from './markers/checkpoint.ts';
import type { Commits } from './markers/payloads.ts';
import { maskedPurpose, readPurpose } from './purpose.ts';
import { inAuthorsLanguage, type PullRequestState } from './state.ts';

/** A review session on a pull request's whole patch, which can also tell what later pushes changed. */
export interface PullRequestSession extends ReviewSession {
  /** Today's merge base and head. */
  readonly commits: Commits;
  /** The files as the forge shows them, which is where comments go. `change` lacks what the target already holds. */
  readonly forgeDiff: readonly ChangedFile[];
  /** What the author changed since those commits, without what came from upstream. Null when they are gone. */
  increment(since: Commits): Promise<readonly ChangedFile[] | null>;
}

/** The change is past a limit, which its author should hear of as well as the operator. */
export class ChangeRefusedError extends UsageError {}

/** Opens a pull request's repository. `checkout` is a folder that may hold a clone of it. */
export async function openRepository(
  run: Run,
  forge: Forge,
  pullRequest: PullRequest,
  checkout: string | null,
): Promise<PullRequestRepository> {
  const remote = await forge.gitRemote(pullRequest);
  const where = { remote, targetBranch: pullRequest.targetBranch, checkout, searchCode: forge.searchCode?.bind(forge) };
  return openPullRequestRepository(where, operatorSettings(run.layers), run.network, run);
}

/** Fetches the change and connects the models, which a run with nothing to do never needs. */
export async function openSession(
  run: Run,
  repository: PullRequestRepository,
  state: PullRequestState,
  {
    preview,
    checksOnly,
    isIdle = false,
  }: Pick<SessionOptions, 'preview' | 'checksOnly'> & { readonly isIdle?: boolean },
): Promise<PullRequestSession> {
  const { pullRequest, settings, reader, access, linterReports } = state;
  const isFromOutsider = once(async () => !(await mayReadLinks(state)));
  const isForModels = !isIdle && !checksOnly && !asksForNoModel(settings);
  const [source, read] = await Promise.all([
    repository.openChange(pullRequest, reader.settings).catch((error: unknown) => {
      throw error instanceof UsageError ? new ChangeRefusedError(error.message) : error;
    }),
    isForModels ? readPurpose(run, state, isFromOutsider) : { tickets: [], commitMessages: [], notices: [] },
  ]);
  const session = await openReview(run, source, {
    reader,
    adjust: (read) => inAuthorsLanguage(read, pullRequest.author),
    isPublic: access.isPublic !== false,
    preview,
    checksOnly,
    forgeRemote: repository.remote,
    isFromOutsider,
  });
  if (session.gateway.finders.length === 0 && !asksForNoModel(settings) && !preview) {
    await session.close();
    throw new NoModelError(NO_MODEL);
  }

  const { range: commits, forgeDiff } = source;
  const increments = new Map<string, Promise<ChangedFile[] | null>>();
  const increment = async (since: Commits): Promise<ChangedFile[] | null> =>
    isSamePatch(since, commits)
      ? []
      : remember(increments, since.base + since.head + since.target, () => repository.increment(since, commits));
  const { notices, ...purpose } = maskedPurpose(read, run.masker);
  return {
    ...session,
    purpose: { ...purpose, failedChecks: state.failedChecks ?? [] },
    notices: [...session.notices, ...notices, ...documentNotices(session, await reader.layers())],
    linterReports,
    commits,
    forgeDiff,
    increment,
  };
}

/** Names the changed files that settings name as guidelines, lessons or shared files, which no name of theirs gives away. */
function documentNotices({ change, settings }: ReviewSession, layers: SettingsLayers): Notice[] {
  const prefix = `${projectOf(layers)}:`.toLowerCase();
  const files = layers.flatMap(({ source, file }) =>
    source === 'shared' && file ? { name: file, owner: source } : [],
  );
  const own = [...settings.guidelines, ...settings.lessons, ...files].flatMap(({ name, owner }) => {
    if (owner === 'shared') return name.toLowerCase().startsWith(prefix) ? name.slice(prefix.length) : [];
    return owner === 'company' ? [] : name;
  });
  const paths = pathsOf(change.files).filter((path) => own.includes(path));
  return paths.map((detail) => ({ kind: 'changes-review-rules', detail }));
}

/** Whether the author is a member or trusted, and so may see linked code. Where the forge will not tell, a branch in the project itself shows it. */
export async function mayReadLinks({
  forge,
  pullRequest,
  settings,
}: Pick<PullRequestState, 'forge' | 'pullRequest' | 'settings'>): Promise<boolean> {
  const { author, isFork } = pullRequest;
  if (author === null) return false;
  return isVouchedFor(author, settings.trustedUsers) || ((await forge.isMember(author)) ?? !isFork);
}
