import { groupBy } from '../core/collections.ts';
import type { Finding, FindingState } from '../core/finding.ts';
import type { History } from '../pull-request/markers/history.ts';
import { countOf, type Rate, rate } from './measures.ts';

const DISMISSALS = ['withdrawn', 'wont-fix', 'resolved'] as const satisfies FindingState[];

/** A finding or a note that cites one of the company's rules. It is part of the published report: only add fields. */
export interface RuleCitation {
  readonly id: string;
  readonly text: string;
  readonly path: string;
  /** How it was closed with its code left as it was, if it was. */
  readonly dismissal: (typeof DISMISSALS)[number] | null;
}

export interface RuleFigures {
  /** The rule's id. */
  readonly name: string;
  readonly text: string;
  readonly path: string;
  /** Out of the findings and notes that cite it. */
  readonly dismissed: Rate;
  readonly withdrawn: number;
  readonly wontFix: number;
  readonly resolved: number;
  /** In how many projects it was dismissed. */
  readonly projects: number;
}

export function ruleCitations({ findings, notes }: History): RuleCitation[] {
  const citation = ({ rule }: Finding, state: FindingState): RuleCitation[] => {
    if (rule?.origin?.owner !== 'company') return [];
    const { id, text } = rule.origin;
    return [{ id, text, path: rule.path, dismissal: DISMISSALS.find((each) => each === state) ?? null }];
  };
  return [
    ...findings.flatMap(({ finding, state }) => citation(finding, state)),
    ...(notes?.kept ?? []).flatMap(({ finding, state }) =>
      citation(finding, state === 'declined' ? 'wont-fix' : 'open'),
    ),
  ];
}

/** Every company rule that was cited, the most often dismissed first. */
export function ruleFigures(
  records: ReadonlyArray<{ readonly project: string; readonly companyRules?: readonly RuleCitation[] }>,
): RuleFigures[] {
  const citations = records.flatMap(({ project, companyRules = [] }) =>
    companyRules.map((citation) => ({ ...citation, project: project.toLowerCase() })),
  );
  return groupBy(citations, ({ id }) => id)
    .map((own): RuleFigures => {
      const [{ id, text, path }] = own;
      const dismissed = own.filter(({ dismissal }) => dismissal !== null);
      const as = (kind: RuleCitation['dismissal']): number => countOf(own, ({ dismissal }) => dismissal === kind);
      return {
        name: id,
        text,
        path,
        dismissed: rate(dismissed.length, own.length),
        withdrawn: as('withdrawn'),
        wontFix: as('wont-fix'),
        resolved: as('resolved'),
        projects: new Set(dismissed.map(({ project }) => project)).size,
      };
    })
    .sort(
      (a, b) =>
        b.dismissed.count - a.dismissed.count || a.dismissed.of - b.dismissed.of || a.name.localeCompare(b.name),
    );
}
