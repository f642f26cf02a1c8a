import { sha256 } from '../../core/text.ts';
import type { Conversation, Forge, PullRequest, Thread } from '../../forges/forge.ts';
import { isFromPerson } from '../../pull-request/accounts.ts';
import { revisionOf } from '../../pull-request/decide.ts';
import { envelopeOf } from '../../pull-request/markers/marker.ts';
import type { Run } from '../../run/run.ts';
import type { ServedForge } from '../served-forge.ts';
import type { Job } from '../storage/jobs.ts';

/** A pull request as a job first finds it. */
export interface Look {
  readonly forge: Forge;
  /** As the forge names it today. An event may use ids or an old name, which must not get a job of their own. */
  readonly project: string;
  readonly url: string;
  readonly title: string;
  readonly head: string;
  readonly isOpen: boolean;
  readonly fingerprint: string;
}

export async function lookAt(job: Job, { definition, baseUrl }: ServedForge, run: Run): Promise<Look> {
  const address = { kind: definition.kind, baseUrl, project: job.project };
  const forge = (await definition.connect(address, run.network.fetch, run)).pullRequest(job.number);
  const [pullRequest, conversation] = await Promise.all([forge.pullRequest(), forge.conversation()]);
  const url = URL.parse(pullRequest.url);
  const named = url && definition.parsePullRequestUrl(url, baseUrl);
  return {
    forge,
    project: named?.baseUrl === baseUrl ? named.project : job.project,
    url: /^https?:$/.test(url?.protocol ?? '') ? pullRequest.url : job.url,
    title: run.masker.mask(pullRequest.title),
    head: pullRequest.head,
    isOpen: pullRequest.state === 'open',
    fingerprint: fingerprint(pullRequest, conversation),
  };
}

/** Of all that people can change, and nothing that we do: our own comments come back as events. */
function fingerprint(pullRequest: PullRequest, conversation: Conversation): string {
  const { state, isDraft, title, description } = pullRequest;
  const said = conversation.threads
    .flatMap(({ comments }) => comments)
    .filter(isFromPerson)
    .map(({ id, body }) => [id, body]);
  const settled = conversation.threads
    .filter((thread) => thread.status !== 'open' && holdsFinding(thread) && !isResolvedByUs(thread))
    .map(({ id, status }) => [id, status]);
  return sha256(JSON.stringify([revisionOf(pullRequest), state, isDraft, title, description, said, settled]));
}

/** The status of other threads changes nothing, and some forges close our summary as it is posted. */
function holdsFinding({ comments }: Thread): boolean {
  return comments.some(({ body }) => envelopeOf(body)?.kind === 'finding');
}

/** Told from the thread itself, which saves asking the forge who we are. */
function isResolvedByUs({ comments, resolvedBy }: Thread): boolean {
  return resolvedBy !== null && comments.some(({ author, body }) => author?.id === resolvedBy.id && envelopeOf(body));
}
