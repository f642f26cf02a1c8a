import * as z from 'zod';
import { loadPrompt } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { answerFormat } from '../engines/answer-format.ts';
import { ModelError } from '../engines/engine.ts';
import type { Gateway } from '../engines/gateway.ts';
import type { Model } from '../engines/models.ts';
import { CAUSES } from '../pull-request/state/payloads.ts';
import { several } from '../render/numbers.ts';
import { PLACEHOLDER_EXAMPLE } from '../secrets/placeholder.ts';
import type { ModelLabel, PullRequestRecord, ThreadRecord } from './record.ts';
import type { Problem } from './report.ts';
import type { UnclearThread } from './unclear-threads.ts';

const SHAPE = z.object({
  verdict: z.enum(['false-positive', 'true-positive', 'unclear']),
  cause: z.enum(CAUSES).nullish(),
});
/** A script may give the cause in its own words. */
const FORMAT = answerFormat(SHAPE, SHAPE.extend({ cause: z.enum(CAUSES).nullish().catch('other') }));

export interface Classified {
  readonly labels: ReadonlyMap<ThreadRecord, ModelLabel>;
  readonly problems: readonly Problem[];
}

/** One call a thread, so that no thread's text can sway the label of another. */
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
    const message = `${several(count, 'unclear thread')} of ${unclear.length} got no label: ${why}`;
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
