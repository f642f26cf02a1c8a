import { groupBy } from '../core/collections.ts';
import type { Usage } from '../core/report.ts';
import { type Classified, withLabels } from './classify.ts';
import type { Problem } from './data-gaps.ts';
import { computeFigures, type Figures } from './figures.ts';
import type { Period } from './period.ts';
import { type Ranking, rankProjects } from './ranking.ts';
import type { PullRequestRecord } from './record.ts';
import type { ProjectScan } from './scan-project.ts';

// The published JSON report, from which every other format is made: only add fields.

/** ISO instants, from `since` up to, but not including, `until`. */
export interface ReportedPeriod {
  readonly since: string;
  readonly until: string;
}

interface ProjectFigures {
  /** The same name as in the records' `project`. */
  readonly name: string;
  readonly url: string;
  /** Null when it could not be read. */
  readonly figures: Figures | null;
  /** Its place among several projects, the highest figure first. Null where too little is known. */
  readonly ranks?: Readonly<Record<'actedOn' | 'falsePositive' | 'cost', number | null>>;
}

export interface StatsReport {
  readonly version: 1;
  /** `partial`: a problem is a failure. `failed`: nothing could be read. */
  readonly outcome: 'complete' | 'partial' | 'failed';
  readonly generatedAt: string;
  readonly period: ReportedPeriod;
  readonly baseline: ReportedPeriod | null;
  readonly projects: readonly ProjectFigures[];
  readonly total: Figures;
  /** The pull requests of the period and the baseline: by project, newest first. */
  readonly records: readonly PullRequestRecord[];
  readonly problems: readonly Problem[];
  /** For how long after a merge a revert or fix counts; null when they were not looked for. */
  readonly afterMergeDays: number | null;
  /** What `--classify` itself spent, which is in no figure; null without it. */
  readonly classification: { readonly model: string; readonly usage: Usage } | null;
}

export interface ReportParts {
  readonly scans: readonly ProjectScan[];
  readonly period: Period;
  readonly baseline: Period | null;
  readonly now: Date;
  readonly afterMergeDays?: number | null;
  readonly classified: (Classified & NonNullable<StatsReport['classification']>) | null;
}

export function buildReport({ scans, period, baseline, now, afterMergeDays, classified }: ReportParts): StatsReport {
  const records = scans
    .flatMap((scan) => scan.records)
    .map((each) => withLabels(each, classified?.labels ?? new Map()));
  const problems = [...scans.flatMap((scan) => scan.problems), ...(classified?.problems ?? [])];
  const wholeOrPartial = problems.some(({ isFailure }) => isFailure) ? 'partial' : 'complete';
  const byProject = new Map(groupBy(records, ({ project }) => project).map((own) => [own[0].project, own]));
  const projects = scans.map(({ project: { name, url }, outcome }) => {
    const own = byProject.get(name) ?? [];
    return { name, url, figures: outcome === 'read' ? computeFigures(own, period, baseline) : null };
  });
  return {
    version: 1,
    outcome: scans.some(({ outcome }) => outcome === 'read') ? wholeOrPartial : 'failed',
    generatedAt: now.toISOString(),
    period: reported(period),
    baseline: baseline && reported(baseline),
    projects: projects.length > 1 ? withRanks(projects) : projects,
    total: computeFigures(records, period, baseline),
    records,
    problems,
    afterMergeDays: afterMergeDays ?? null,
    classification: classified && { model: classified.model, usage: classified.usage },
  };
}

function withRanks(projects: readonly ProjectFigures[]): ProjectFigures[] {
  const ranksBy = (by: Ranking): Map<string, number | null> =>
    new Map(rankProjects(projects, { by }).map(({ name, rank }) => [name, rank]));
  const [actedOn, falsePositive, cost] = [ranksBy('acted-on'), ranksBy('false-positives'), ranksBy('cost')];
  return projects.map((project) => {
    const rank = (ranks: Map<string, number | null>): number | null => ranks.get(project.name) ?? null;
    return { ...project, ranks: { actedOn: rank(actedOn), falsePositive: rank(falsePositive), cost: rank(cost) } };
  });
}

function reported({ since, until }: Period): ReportedPeriod {
  return { since: since.toISOString(), until: until.toISOString() };
}
