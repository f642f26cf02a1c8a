import * as z from 'zod';
import { neverSendMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { asData, shorten } from '../core/text.ts';
import { answerFormat } from '../engines/answer-format.ts';
import { ModelError } from '../engines/engine.ts';
import type { Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import type { Comment, User } from '../forges/forge.ts';
import { plural } from '../i18n/format.ts';
import { isVouchedFor } from '../pull-request/accounts.ts';
import { CAUSES } from '../pull-request/markers/payloads.ts';
import { commentText, findingText } from '../pull-request/threads/prompt-text.ts';
import type { Masker } from '../secrets/masker.ts';
import { PLACEHOLDER_EXAMPLE } from '../secrets/placeholder.ts';
import type { Problem } from './data-gaps.ts';
import { hasVerdict, recordedCause } from './outcomes.ts';
import { type ReadPullRequest, trustedComments } from './read-project.ts';
import type { ModelLabel, PullRequestRecord, ThreadRecord } from './record.ts';

export interface UnclearThread {
  readonly thread: ThreadRecord;
  /** The number of its pull request, and every path that its file has had. */
  readonly number: number;
  readonly paths: readonly string[];
  /** What a model is shown, masked. Null when `neverSend` closes its file. */
  readonly material: string | null;
}

const MAX_FINDING_LENGTH = 6000;
const MAX_COMMENT_LENGTH = 2000;
const MAX_COMMENTS = 12;

const SHAPE = z.object({
  verdict: z.enum(['false-positive', 'true-positive', 'unclear']),
  cause: z.enum(CAUSES).nullish(),
});
/** The answer's format. An unknown cause reads as `other`, since a script may give it in its own words. */
const FORMAT = answerFormat(SHAPE, SHAPE.extend({ cause: z.enum(CAUSES).nullish().catch('other') }));

export interface Classified {
  readonly labels: ReadonlyMap<ThreadRecord, ModelLabel>;
  readonly problems: readonly Problem[];
}

/**
 * Threads with no verdict, or withdrawn for no recorded cause, in which a trusted user has written. Where
 * nobody has, a model could only grade a model's work.
 */
export async function unclearThreads(
  read: ReadPullRequest,
  record: PullRequestRecord,
  settings: Settings,
  masker: Masker,
): Promise<UnclearThread[]> {
  const { history } = read;
  const isNeverSent = neverSendMatcher(settings.neverSend, []);
  const isTrusted = trustTest(read, settings);
  const unclear: UnclearThread[] = [];
  for (const { finding, seen, replies } of history.findings) {
    const thread = record.threads.find(({ id }) => id === finding.id);
    if (!thread || !isUnclear(thread)) continue;
    const trusted = await trustedComments(history, finding.id, isTrusted);
    if (trusted.length === 0) continue;
    const comments = [...trusted, ...replies.map(({ comment }) => comment)]
      .sort((a, b) => +a.createdAt - +b.createdAt)
      .slice(-MAX_COMMENTS);
    const material = [
      asData('the finding', shorten(masker.mask(findingText({ ...finding, alsoAt: [] })), MAX_FINDING_LENGTH)),
      ...comments.map((comment) => commentAsData(comment, read, masker)),
    ].join('\n\n');
    const paths = [finding.path, seen.location.path];
    unclear.push({ thread, number: record.number, paths, material: paths.some(isNeverSent) ? null : material });
  }
  return unclear;
}

function isUnclear(thread: ThreadRecord): boolean {
  return thread.fate === 'withdrawn' ? recordedCause(thread) === null : !hasVerdict(thread);
}

function trustTest({ forge, pullRequest }: ReadPullRequest, settings: Settings): (user: User) => Promise<boolean> {
  const members = new Map<string, boolean>();
  return async (user) => {
    if (user.id === pullRequest.author?.id || isVouchedFor(user, settings.trustedUsers)) return true;
    const isMember = members.get(user.id) ?? (await forge.isMember(user)) ?? false;
    members.set(user.id, isMember);
    return isMember;
  };
}

/** A comment for the prompt. People are named by their role, since the label does not depend on who they are. */
function commentAsData({ author, body }: Comment, { pullRequest }: ReadPullRequest, masker: Masker): string {
  const { text, isOurs } = commentText(body, masker, MAX_COMMENT_LENGTH);
  const person = author?.id === pullRequest.author?.id ? 'the author' : 'a colleague';
  return asData(`comment by ${isOurs ? 'the tool' : person}`, text);
}

/** Labels the threads with one call each, so that no thread's text can sway the label of another. */
export async function classifyThreads(
  unclear: readonly UnclearThread[],
  gateway: Gateway,
  model: Model,
  scope: RunScope,
): Promise<Classified> {
  const system = { role: 'system', text: loadPrompt('classify', { placeholder: PLACEHOLDER_EXAMPLE }) } as const;
  const open = unclear.flatMap(({ thread, material }) => (material === null ? [] : [{ thread, material }]));
  const labels = new Map<ThreadRecord, ModelLabel>();
  const failures: string[] = [];
  const showProgress = (): void =>
    scope.progress({
      kind: 'step',
      text: 'Labelling threads',
      done: labels.size + failures.length,
      total: open.length,
    });

  showProgress();
  await Promise.all(
    open.map(async ({ thread, material }) => {
      try {
        const parts = [system, { role: 'user', text: material } as const];
        const { value, answeredBy } = await gateway.ask({
          task: 'classify',
          phase: 'other',
          model,
          parts,
          format: FORMAT,
        });
        const cause = value.verdict === 'false-positive' ? (value.cause ?? null) : null;
        labels.set(thread, { verdict: value.verdict, cause, model: answeredBy });
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        failures.push(error.message);
      }
      showProgress();
    }),
  );

  const unlabelled = (count: number, why: string, isFailure: boolean): Problem[] => {
    const message = `${plural(count, 'unclear thread')} of ${unclear.length} got no label: ${why}`;
    return count === 0 ? [] : [{ kind: 'classify', project: null, number: null, message, isFailure }];
  };
  return {
    labels,
    problems: [
      ...unlabelled(failures.length, failures[0] ?? '', true),
      ...unlabelled(unclear.length - open.length, 'neverSend closes the file.', false),
    ],
  };
}

export function withLabels(record: PullRequestRecord, labels: Classified['labels']): PullRequestRecord {
  return { ...record, threads: record.threads.map((each) => ({ ...each, modelLabel: labels.get(each) ?? null })) };
}
