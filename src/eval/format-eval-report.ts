import { plural } from '../i18n/format.ts';
import type { Section, Table } from '../render/document.ts';
import { markdownSection } from '../render/markdown.ts';
import { terminalDocument, terminalSection } from '../render/terminal.ts';
import { createScreen } from '../report/terminal/screen.ts';
import { logSafeJson } from '../report/terminal-text.ts';
import type { ConfigurationReport, EvalReport, Score } from './eval-report.ts';

const UNKNOWN = 'n/a';

export function formatEvalReport(
  report: EvalReport,
  format: 'terminal' | 'markdown' | 'json',
  style: { readonly colour: boolean; readonly columns: number },
): string {
  if (format === 'json') return logSafeJson(report);
  const sections = reportSections(report);
  if (format === 'markdown') return `${sections.map((section) => markdownSection(section)).join('\n\n')}\n`;
  const screen = createScreen(style, 'en');
  return terminalDocument(sections.map((section) => terminalSection(section, screen)));
}

function reportSections(report: EvalReport): Section[] {
  const { configurations } = report;
  const lists = [failures, missed, unwanted].flatMap((list) => configurations.map(list));
  return [
    { heading: `Evaluation of ${plural(report.cases, 'case')}`, table: figures(report), notes: notes(report) },
    ...configurations.filter(({ scoredCases }) => scoredCases > 0).map(cuts),
    ...lists.filter(({ items }) => items?.length),
  ];
}

function figures({ configurations, cases, replayed }: EvalReport): Table {
  const row = (label: string, cell: (each: ConfigurationReport) => string | number | undefined): string[] => [
    label,
    ...configurations.map((each) => String(cell(each) ?? UNKNOWN)),
  ];
  const scored: typeof row = (label, cell) => row(label, (each) => (each.scoredCases > 0 ? cell(each) : undefined));
  const rows = [
    row('Models', ({ models }) => models.join(', ')),
    row('Depth', ({ depth }) => depth),
    row('Cases scored', ({ scoredCases }) => `${scoredCases} of ${cases}`),
    row('Cases failed', (each) => each.failures.length),
    scored('Known defects found', ({ defectsFound, defects }) => share(defectsFound, defects)),
    scored('Other defects found', ({ unlabelledFound }) => unlabelledFound),
    scored('Serious defects found', ({ seriousFound }) => seriousFound),
    scored('Comments a case', ({ commentsPerCase }) => commentsPerCase?.toFixed(2)),
    scored('Precision (worth fixing)', precision),
    scored('Untrue comments', ({ untrue }) => untrue),
    scored('Repeated comments', ({ repeats }) => repeats),
    scored('Unwanted on clean cases', ({ unwantedOnClean, cleanCases }) =>
      cleanCases > 0 ? `${unwantedOnClean} in ${plural(cleanCases, 'case')}` : undefined,
    ),
    scored('Model calls', ({ spend }) => spend.calls),
    scored('Tokens in', ({ spend }) => spend.inputTokens.toLocaleString('en')),
    scored('Tokens out', ({ spend }) => spend.outputTokens.toLocaleString('en')),
    scored('Cost', ({ spend }) => dollars(spend.costUsd)),
    scored('Median cost a case', ({ medianCostUsd }) => dollars(medianCostUsd)),
    scored('Median time a case', ({ medianSeconds }) => (replayed ? undefined : `${medianSeconds?.toFixed(1)} s`)),
  ];
  return { header: row('', ({ name }) => name), rows };
}

function notes({ outcome, judge, reused, replayed, configurations }: EvalReport): string[] {
  const { calls, inputTokens, outputTokens, costUsd } = judge.spend;
  const tokens = (inputTokens + outputTokens).toLocaleString('en');
  const price = costUsd === null ? '' : `, ${dollars(costUsd)}`;
  const mayDiffer = configurations.length > 1 ? ' The columns may cover different cases.' : '';
  return [
    outcome !== 'complete' &&
      `Incomplete: failed cases are left out of every figure, and count neither as misses nor as clean.${mayDiffer}`,
    `The judgements are model-labelled, by ${judge.model}, and so are the labels of the built-in cases: no person has checked them.`,
    `Judging took ${plural(calls, 'call')} (${tokens} tokens${price}), which the table leaves out.`,
    replayed && 'The answers were replayed: tokens and cost are those of the recording, and nothing was spent.',
    reused > 0 && `${plural(reused, 'result')} came from earlier runs; --fresh asks again.`,
  ].filter((note) => note !== false);
}

function cuts({ name, cuts: rows, defects, minConfidence, cleanCases }: ConfigurationReport): Section {
  return {
    heading: `The confidence cut: ${name}`,
    table: {
      header: ['Cut', 'Known defects', 'Serious', 'Comments', 'Precision', 'Unwanted on clean'],
      rows: rows.map((row) => [
        `${row.minConfidence}${row.minConfidence === minConfidence ? ' (set)' : ''}`,
        share(row.defectsFound, defects),
        String(row.seriousFound),
        String(row.comments),
        precision(row),
        cleanCases > 0 ? String(row.unwantedOnClean) : UNKNOWN,
      ]),
    },
  };
}

function failures({ name, failures: list }: ConfigurationReport): Section {
  const stages = { prepare: 'could not be prepared', review: 'was not reviewed in full', judge: 'could not be judged' };
  return {
    heading: `Failed cases: ${name}`,
    items: list.map((failure) => ({ label: `${failure.case} ${stages[failure.stage]}`, text: failure.reason })),
  };
}

function missed({ name, missed: list }: ConfigurationReport): Section {
  return {
    heading: `Missed defects: ${name}`,
    items: list.map(({ case: id, path, line, summary, dropped }) => ({
      label: `${id}, ${path}:${line}`,
      text: dropped ? `${summary} (Seen, but dropped as ${dropped.reason} at ${dropped.confidence}.)` : summary,
    })),
  };
}

function unwanted({ name, reviews }: ConfigurationReport): Section {
  const items = reviews.flatMap(({ case: id, findings }) =>
    findings
      .filter(({ fate, verdict }) => fate === 'published' && !verdict.worthFixing)
      .map(({ path, startLine, title, confidence, verdict }) => ({
        label: `${id}, ${path}:${startLine}`,
        text: `${title} (confidence ${confidence}). ${verdict.isTrue ? 'Not worth fixing' : 'Untrue'}: ${verdict.reasoning}`,
      })),
  );
  return { heading: `Unwanted comments: ${name}`, items };
}

function precision({ worthFixing, comments }: Score): string {
  return share(worthFixing, comments);
}

/** A count with its percentage, which is rounded down so that 89.6% does not pass for 90%. */
function share(part: number, whole: number): string {
  return whole === 0 ? UNKNOWN : `${part} of ${whole} (${Math.floor((100 * part) / whole)}%)`;
}

function dollars(amount: number | null): string {
  return amount === null ? 'price unknown' : `$${amount.toFixed(amount < 1 ? 3 : 2)}`;
}
