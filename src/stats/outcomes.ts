import { CATEGORIES } from '../core/finding.ts';
import { SEVERITIES } from '../core/severity.ts';
import { CAUSES, type Cause } from '../pull-request/markers/payloads.ts';
import { countOf, type Rate, rate, sum } from './measures.ts';
import { type Reactions, THREAD_FATES, type ThreadFate, type ThreadRecord } from './record.ts';

export interface Outcomes {
  readonly threads: number;
  readonly actedOn: Rate;
  readonly falsePositive: Rate;
  readonly noVerdict: Rate;
}

export interface NamedOutcomes extends Outcomes {
  readonly name: string;
}

export interface CauseCount {
  readonly name: Cause | 'unknown';
  readonly recorded: number;
  readonly modelLabelled: number;
}

export interface ThreadFigures extends Outcomes {
  readonly fates: ReadonlyArray<{ readonly name: ThreadFate; readonly threads: number }>;
  /** Null when no thread is on a forge that has reactions. */
  readonly reactions: Reactions | null;
  readonly bySeverity: readonly NamedOutcomes[];
  readonly byCategory: readonly NamedOutcomes[];
  readonly byModel: readonly NamedOutcomes[];
  readonly byConfidence: readonly NamedOutcomes[];
  readonly causes: readonly CauseCount[];
  /** Null when no thread has a label from a model. */
  readonly modelLabelled: { readonly threads: number; readonly falsePositive: Rate } | null;
}

const CONFIDENCE_BANDS: ReadonlyArray<readonly [name: string, least: number]> = [
  ['95 to 100', 95],
  ['90 to 94', 90],
  ['80 to 89', 80],
  ['under 80', Number.NEGATIVE_INFINITY],
];

export function isActedOn({ fate }: ThreadRecord): boolean {
  return fate === 'fixed' || fate === 'suggestion-applied';
}

export function hasVerdict(thread: ThreadRecord): boolean {
  return isActedOn(thread) || thread.fate === 'withdrawn' || thread.fate === 'wont-fix';
}

export function recordedCause({ fate, cause }: ThreadRecord): Cause | null {
  return fate === 'withdrawn' && cause !== 'other' ? cause : null;
}

/**
 * The rates of some threads. One with no verdict lowers the acted-on rate, and cannot lower the false-positive rate.
 */
export function outcomesOf(threads: readonly ThreadRecord[]): Outcomes {
  const judged = countOf(threads, hasVerdict);
  const withdrawn = countOf(threads, ({ fate }) => fate === 'withdrawn');
  return {
    threads: threads.length,
    actedOn: rate(countOf(threads, isActedOn), threads.length),
    falsePositive: rate(withdrawn, judged),
    noVerdict: rate(threads.length - judged, threads.length),
  };
}

export function threadFigures(threads: readonly ThreadRecord[]): ThreadFigures {
  const by = (names: readonly string[], isIn: (thread: ThreadRecord, name: string) => boolean): NamedOutcomes[] =>
    names
      .map((name) => ({ name, ...outcomesOf(threads.filter((thread) => isIn(thread, name))) }))
      .filter((group) => group.threads > 0);
  const models = [...new Set(threads.flatMap(({ sources }) => sources))].sort();
  const reactions = threads.flatMap((thread) => thread.reactions ?? []);
  const total = (kind: keyof Reactions): number => sum(reactions.map((each) => each[kind]));
  return {
    ...outcomesOf(threads),
    fates: THREAD_FATES.map((name) => ({ name, threads: countOf(threads, ({ fate }) => fate === name) })),
    reactions: reactions.length === 0 ? null : { up: total('up'), down: total('down') },
    bySeverity: by(SEVERITIES, ({ severity }, name) => severity === name),
    byCategory: by(CATEGORIES, ({ category }, name) => category === name),
    byModel: by(models, ({ sources }, name) => sources.includes(name)),
    byConfidence: by(
      CONFIDENCE_BANDS.map(([name]) => name),
      ({ confidence }, name) => CONFIDENCE_BANDS.find(([, least]) => confidence >= least)?.[0] === name,
    ),
    causes: countCauses(threads.filter(isFalsePositive)),
    modelLabelled: withModelLabels(threads),
  };
}

function isFalsePositive({ fate, modelLabel }: ThreadRecord): boolean {
  return fate === 'withdrawn' || modelLabel?.verdict === 'false-positive';
}

function countCauses(wrong: readonly ThreadRecord[]): CauseCount[] {
  const causes = wrong.map(({ fate, cause, modelLabel }) => ({
    name: modelLabel?.cause ?? cause ?? 'unknown',
    isLabelled: fate !== 'withdrawn' || Boolean(modelLabel?.cause),
  }));
  return [...CAUSES, 'unknown' as const].map((name) => ({
    name,
    recorded: countOf(causes, (cause) => cause.name === name && !cause.isLabelled),
    modelLabelled: countOf(causes, (cause) => cause.name === name && cause.isLabelled),
  }));
}

function withModelLabels(threads: readonly ThreadRecord[]): ThreadFigures['modelLabelled'] {
  const labelled = countOf(threads, ({ modelLabel }) => modelLabel);
  if (labelled === 0) return null;
  const judged = threads.filter((each) => hasVerdict(each) || (each.modelLabel?.verdict ?? 'unclear') !== 'unclear');
  return { threads: labelled, falsePositive: rate(countOf(judged, isFalsePositive), judged.length) };
}
