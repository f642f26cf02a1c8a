import { plural } from '../i18n/format.ts';
import type { Section, Table } from '../render/document.ts';
import { markdownSection } from '../render/markdown.ts';
import { terminalDocument, terminalSection } from '../render/terminal.ts';
import { createScreen } from '../report/terminal/screen.ts';
import { logSafeJson } from '../report/terminal-text.ts';
import type { ConfigurationReport, EvalReport, Miss } from './eval-report.ts';
import type { EvalFigures, Share } from './figures.ts';
import type { ClaimVerdict } from './judge.ts';
import type { BenchmarkScore, Score } from './score.ts';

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
  const { configurations, sharedCases } = report;
  const lists = [failures, missedDefects, missedMustFix, unwanted, unreadNotes, missedLabels];
  const shared = sharedCases?.[0]?.scoredCases ?? 0;
  return [
    { heading: `Evaluation of ${plural(report.cases, 'case')}`, table: overview(report), notes: notes(report) },
    ...(sharedCases && shared > 0
      ? [
          {
            heading: `The ${plural(shared, 'case')} that every configuration scored`,
            table: figures(sharedCases, report),
          },
        ]
      : []),
    ...configurations.filter(({ scoredCases }) => scoredCases > 0).map(cuts),
    ...lists.flatMap((list) => configurations.map(list)).filter(({ items }) => items?.length),
  ];
}

type Value = string | number | undefined;

function overview(report: EvalReport): Table {
  const { configurations, cases, judged } = report;
  const row = (label: string, cell: (each: ConfigurationReport) => Value): string[] => [
    label,
    ...configurations.map((each) => String(cell(each))),
  ];
  const { header, rows } = figures(configurations, report);
  const about = [
    row('Models', ({ models }) => models.join(', ')),
    row('Depth', ({ depth }) => depth),
    judged
      ? row('Cases scored', ({ scoredCases }) => `${scoredCases} of ${cases}`)
      : row('Cases reviewed', ({ unjudged }) => `${unjudged.length} of ${cases}`),
    row('Cases failed', (each) => each.failures.length),
  ];
  return { header, rows: judged ? [...about, ...rows] : about };
}

function figures(columns: ReadonlyArray<EvalFigures & { readonly name: string }>, { replayed }: EvalReport): Table {
  const row = (label: string, cell: (each: EvalFigures) => Value): string[] => [
    label,
    ...columns.map((each) => String((each.scoredCases > 0 ? cell(each) : undefined) ?? UNKNOWN)),
  ];
  const benchmarkRows = (label: string, which: keyof EvalFigures['benchmark']): string[][] => {
    const cell = (show: (score: BenchmarkScore) => Value) => (each: EvalFigures) => show(each.benchmark[which]);
    if (columns.every(({ benchmark }) => benchmark[which].trueLabels + benchmark[which].matching === 0)) return [];
    return [
      row(
        `${label}: precision`,
        cell(({ matchingTrue, matching }) => share(matchingTrue, matching)),
      ),
      row(
        `${label}: recall`,
        cell(({ trueLabelsMatched, trueLabels }) => share(trueLabelsMatched, trueLabels)),
      ),
      row(
        `${label}: F1`,
        cell(({ f1 }) => (f1 === null ? undefined : percent(f1))),
      ),
    ];
  };
  const onClean = (count: number, cases: number): Value =>
    cases > 0 ? `${count} in ${plural(cases, 'case')}` : undefined;
  const rows = [
    row('Threads', ({ comments }) => comments),
    row('Notes', (each) => each.notes),
    row('Open, over the limit', ({ overLimit }) => overLimit),
    row('Threads a case', ({ commentsPerCase }) => commentsPerCase?.toFixed(2)),
    ...benchmarkRows('Benchmark, threads', 'threads'),
    ...benchmarkRows('Benchmark, with notes', 'threadsAndNotes'),
    ...(columns.some(({ overLimit }) => overLimit > 0) ? benchmarkRows('Benchmark, all shown', 'withOverLimit') : []),
    row('Threads that are must-fix', ({ mustFixThreads }) => counted(mustFixThreads)),
    row('Must-fix defects with a thread', ({ mustFixDefectsWithThread }) => counted(mustFixDefectsWithThread)),
    row('Known defects with a thread', ({ defectsFound, defects }) => share(defectsFound, defects)),
    row('Other defects with a thread', ({ unlabelledFound }) => unlabelledFound),
    row('Serious defects with a thread', ({ seriousFound }) => seriousFound),
    row('Threads worth fixing', precision),
    row('Notes not worth reading', ({ notesNotWorthReading }) => counted(notesNotWorthReading)),
    row('False threads', ({ untrue, comments }) => share(untrue, comments)),
    row('False notes', (each) => share(each.untrueNotes, each.notes)),
    row('Repeated threads', ({ repeats }) => repeats),
    row('Threads on clean cases', ({ threadsOnClean, cleanCases }) => onClean(threadsOnClean, cleanCases)),
    row('Unwanted on clean cases', ({ unwantedOnClean, cleanCases }) => onClean(unwantedOnClean, cleanCases)),
    row('Threads with a suggestion', ({ threadsWithSuggestion }) => counted(threadsWithSuggestion)),
    row('Notes with a suggestion', ({ notesWithSuggestion }) => counted(notesWithSuggestion)),
    row('Rounds in a row: median, highest', ({ roundsInARow: { median, highest, reviews } }) =>
      reviews > 0 ? `${median}, ${highest} in ${plural(reviews, 'case')}` : undefined,
    ),
    row('Model calls', ({ spend }) => spend.calls),
    row('Tokens in', ({ spend }) => spend.inputTokens.toLocaleString('en')),
    row('Tokens out', ({ spend }) => spend.outputTokens.toLocaleString('en')),
    row('Cost', ({ spend }) => dollars(spend.costUsd)),
    row('Median cost a case', ({ medianCostUsd }) => dollars(medianCostUsd)),
    row('Median time a case', ({ medianSeconds }) => (replayed ? undefined : `${medianSeconds?.toFixed(1)} s`)),
  ];
  return { header: ['', ...columns.map(({ name }) => name)], rows };
}

function notes({ outcome, judge, judged, reused, replayed, configurations, sharedCases }: EvalReport): string[] {
  const { calls, inputTokens, outputTokens, costUsd } = judge.spend;
  const tokens = (inputTokens + outputTokens).toLocaleString('en');
  const price = costUsd === null ? '' : `, ${dollars(costUsd)}`;
  const mayDiffer = sharedCases ? ' The columns cover different cases.' : '';
  const lacksMustFix = configurations.some(({ reviews }) =>
    reviews.some(({ findings }) => findings.some(({ verdict }) => verdict.mustFix === null)),
  );
  return [
    outcome !== 'complete' &&
      `Incomplete: failed cases are left out of every figure, and count neither as misses nor as clean.${mayDiffer}`,
    !judged && 'Nothing was judged. Give the JSON report to a later run as --against, and it judges these reviews too.',
    judged &&
      `The judgements are model-labelled, by ${judge.model}, and so are the labels of the built-in cases: no person has checked them.`,
    judged && `Judging took ${plural(calls, 'call')} (${tokens} tokens${price}), which the table leaves out.`,
    lacksMustFix &&
      'The judge did not say of every comment whether it must be fixed or is worth reading. Those figures count only the comments of which it did.',
    ...configurations.map(
      ({ name, readFrom }) =>
        readFrom !== null && `The reviews of ${name}, with their tokens, cost and time, were read from ${readFrom}.`,
    ),
    replayed && 'The answers were replayed: tokens and cost are those of the recording, and nothing was spent.',
    reused > 0 && `${plural(reused, 'result')} came from earlier runs; --fresh asks again.`,
  ].filter((note) => note !== false);
}

function cuts({ name, cuts: rows, defects, minConfidence, cleanCases }: ConfigurationReport): Section {
  return {
    heading: `The confidence cut: ${name}`,
    table: {
      header: ['Cut', 'Known defects', 'Serious', 'Threads', 'Worth fixing', 'Unwanted on clean'],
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

function missedDefects({ name, missed }: ConfigurationReport): Section {
  return misses(`Missed defects: ${name}`, missed);
}

function missedMustFix({ name, missedMustFix: list }: ConfigurationReport): Section {
  return misses(`Must-fix defects without a thread: ${name}`, list);
}

function missedLabels({ name, missedLabels: list }: ConfigurationReport): Section {
  return misses(`True findings without a thread or a note: ${name}`, list);
}

function misses(heading: string, list: readonly Miss[]): Section {
  return {
    heading,
    items: list.map(({ case: id, path, line, summary, dropped }) => ({
      label: `${id}, ${path}:${line}`,
      text: dropped ? `${summary} (Seen, but dropped as ${dropped.reason} at ${dropped.confidence}.)` : summary,
    })),
  };
}

function unwanted({ name, reviews }: ConfigurationReport): Section {
  const items = faulted(reviews, 'thread', ({ worthFixing, mustFix }) => {
    if (!worthFixing) return 'Not worth fixing';
    return mustFix === false ? 'No reason to hold the merge' : null;
  });
  return { heading: `Unwanted comments: ${name}`, items };
}

function unreadNotes({ name, reviews }: ConfigurationReport): Section {
  const items = faulted(reviews, 'note', ({ worthReading }) => (worthReading === false ? 'Not worth reading' : null));
  return { heading: `Unwanted notes: ${name}`, items };
}

/** Lists the threads or the notes that are untrue or have another fault, with the judge's reasons. */
function faulted(
  reviews: ConfigurationReport['reviews'],
  kind: 'thread' | 'note',
  faultOf: (verdict: ClaimVerdict) => string | null,
): Section['items'] {
  return reviews.flatMap(({ case: id, findings }) =>
    findings.flatMap(({ shownAs, path, startLine, title, confidence, verdict }) => {
      const fault = verdict.isTrue ? faultOf(verdict) : 'Untrue';
      if (shownAs !== kind || fault === null) return [];
      const text = `${title} (confidence ${confidence}). ${fault}: ${verdict.reasoning}`;
      return [{ label: `${id}, ${path}:${startLine}`, text }];
    }),
  );
}

function counted({ count, of }: Share): string {
  return share(count, of);
}

function precision({ worthFixing, comments }: Score): string {
  return share(worthFixing, comments);
}

function share(part: number, whole: number): string {
  return whole === 0 ? UNKNOWN : `${part} of ${whole} (${percent(part / whole)})`;
}

/** A percentage is rounded down, so that 89.6% does not pass for 90%. The small addend undoes floating-point error. */
function percent(ratio: number): string {
  return `${Math.floor(100 * ratio + 1e-9)}%`;
}

function dollars(amount: number | null): string {
  return amount === null ? 'price unknown' : `$${amount.toFixed(amount < 1 ? 3 : 2)}`;
}
