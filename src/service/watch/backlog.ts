import { forProject, operatorSettings } from '../../config/resolve.ts';
import { sha256 } from '../../core/text.ts';
import type { Conversation, ListedWork, PullRequest } from '../../forges/forge.ts';
import { isFromPerson } from '../../pull-request/accounts.ts';
import type { Service } from '../service.ts';
import { findInBacklog, type IdleState, removeFromBacklog } from '../storage/watched.ts';

// A label, a check or a bot can touch every idle pull request of a company at once, and shows in listings and webhooks
// as any change does. So they only have it read, and its job decides whether it leaves the backlog.

export function idleState(work: ListedWork | undefined, idleBefore: Date): IdleState {
  return { head: work?.head ?? null, heading: work ? headingOf(work) : null, idleBefore };
}

/** Whether the pull request is in the backlog and stays there. One that has changed is taken out. */
export async function staysInBacklog(
  { database, forge, layers }: Service,
  project: string,
  pullRequest: PullRequest,
  conversation: Conversation,
): Promise<boolean> {
  const held = await findInBacklog(database, forge.baseUrl, { project, number: pullRequest.number });
  if (!held) return false;
  const isNamed = forge.selections.some((each) => each.project?.project.toLowerCase() === project.toLowerCase());
  // Where only some labels are reviewed, a label is how people ask, and keeps the rest of the backlog out by itself.
  const asksByLabel = operatorSettings(forProject(layers, project)).onlyLabels.length > 0;
  if (!isNamed && !asksByLabel && isStillIdle(held, pullRequest, conversation)) return true;
  await removeFromBacklog(database, forge.baseUrl, held);
  return false;
}

function isStillIdle(
  { head, heading, idleBefore }: IdleState,
  pullRequest: PullRequest,
  { threads }: Conversation,
): boolean {
  const isSame = head !== null && pullRequest.head.startsWith(head) && headingOf(pullRequest) === heading;
  const said = threads.flatMap(({ comments }) => comments).filter(isFromPerson);
  return pullRequest.state === 'open' && isSame && said.every(({ createdAt }) => createdAt < idleBefore);
}

function headingOf({ title, isDraft }: Pick<PullRequest, 'title' | 'isDraft'>): string {
  return sha256(title, String(isDraft));
}
