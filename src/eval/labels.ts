import type { Location } from '../core/finding.ts';
import type { Case } from './cases.ts';

/** A label is something said of a case's change, known to be true or known to be false. */
export interface Label extends Location {
  readonly summary: string;
  readonly isTrue: boolean;
}

/** A case's known defects, which are true, then its labelled findings. Verdicts refer to labels by this order. */
export function labelsOf(testCase: Case): Label[] {
  const findings = 'findings' in testCase ? testCase.findings : [];
  return [
    ...testCase.defects.map((defect) => toLabel(defect, defect.summary, true)),
    ...findings.map((finding) => toLabel(finding, finding.gist, finding.label === 'tp')),
  ];
}

function toLabel(at: { path: string; line: number; endLine?: number }, summary: string, isTrue: boolean): Label {
  return { path: at.path, side: 'new', startLine: at.line, endLine: at.endLine ?? at.line, summary, isTrue };
}
