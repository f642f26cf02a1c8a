import type { Spending } from './cost.ts';
import type { Rate } from './measures.ts';
import type { Outcomes } from './outcomes.ts';

export const RANKINGS = ['acted-on', 'false-positives', 'cost'] as const;
export type Ranking = (typeof RANKINGS)[number];

/** A rate of fewer threads than this gets no rank. */
export const MIN_RANKED_SAMPLE = 5;

/** What a project is ranked by. `Figures` has it all. */
export interface Standing {
  readonly pullRequests: { readonly opened: number; readonly reviewed: number };
  readonly outcomes: Pick<Outcomes, 'actedOn' | 'falsePositive'>;
  readonly cost: Spending;
}

export interface RankedProject {
  readonly name: string;
  /** Null when it could not be read. */
  readonly figures: Standing | null;
}

export interface Order {
  readonly by: Ranking;
  readonly isLowestFirst?: boolean;
}

/** `rank` is null where too little is known. Projects with the same figure share a rank. */
export type Ranked<Project> = Project & { readonly rank: number | null };

/** Orders the projects, the highest first unless the order says otherwise. Those without a rank come last. */
export function rankProjects<Project extends RankedProject>(
  projects: readonly Project[],
  order: Order,
): Array<Ranked<Project>> {
  const byName = projects.toSorted((a, b) => a.name.localeCompare(b.name, 'en'));
  const scored = byName.map((project) => ({ project, score: project.figures && scoreOf(project.figures, order) }));
  const known = scored
    .flatMap(({ project, score }) => (score === null ? [] : [{ project, score }]))
    .sort((a, b) => compareScores(a.score, b.score));
  let rank = 0;
  const ranked = known.map(({ project, score }, index) => {
    const before = known[index - 1];
    if (!before || compareScores(before.score, score) !== 0) rank = index + 1;
    return { ...project, rank };
  });
  return [...ranked, ...scored.flatMap(({ project, score }) => (score === null ? { ...project, rank: null } : []))];
}

/** The higher score comes first. The second number settles a tie in the first. */
type Score = readonly [number, number];

function compareScores(a: Score, b: Score): number {
  return b[0] - a[0] || b[1] - a[1];
}

function scoreOf({ outcomes, cost }: Standing, { by, isLowestFirst = false }: Order): Score | null {
  if (by !== 'cost') return rateScore(by === 'acted-on' ? outcomes.actedOn : outcomes.falsePositive, isLowestFirst);
  if (cost.costUsd === null && cost.knownCostUsd === 0) return null;
  return [isLowestFirst ? -cost.knownCostUsd : cost.knownCostUsd, 0];
}

/** A rate counts by the end of its interval that flatters it least, so 5 of 5 does not lead 95 of 100. */
function rateScore({ of, low, high }: Rate, isLowestFirst: boolean): Score | null {
  if (of < MIN_RANKED_SAMPLE || low === null || high === null) return null;
  return isLowestFirst ? [-high, -low] : [low, high];
}
