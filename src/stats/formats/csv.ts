import { stringify } from 'csv-stringify/sync';
import { singleLine } from '../../report/terminal/screen.ts';
import { spendingOf } from '../cost.ts';
import { countOf } from '../measures.ts';
import { isActedOn } from '../outcomes.ts';
import { THREAD_FATES } from '../record.ts';
import type { StatsReport } from '../report.ts';

export type CsvRows = 'figures' | 'pull-requests' | 'threads';

/** A row by column name. A `Date` is written so that a spreadsheet reads it as one; a string stays text. */
type Row = Readonly<Record<string, unknown>>;

const COLUMNS = {
  figures: 'project figure value',
  'pull-requests': `project number url title state review period createdAt firstReviewAt firstHumanReviewAt approvedAt
    mergedAt humanComments reviewSeconds inputTokens outputTokens costUsd threads actedOn ${THREAD_FATES.join(' ')}
    summaryOnlyFindings defectsAfterMerge problem knownCostUsd isLowerBound`,
  threads: `project number openedAt id url severity category confidence sources fate cause thumbsUp thumbsDown
    modelLabelledVerdict modelLabelledCause labelledBy`,
} as const;

/** Where a formula could start. That includes after a semicolon, which separates cells in much of Europe. */
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;
const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*';
const READ_AS_A_VALUE = new RegExp(
  String.raw`^\s*(?:true|false|#[a-z/0]+[!?]?|(?=.*\d)(?:[\d\s.,:/%$€£¥()+-]|e|[ap]m|${MONTH})+)\s*$`,
  'i',
);
/** No number or date is longer, and the pattern above is slow on long text. */
const MAX_VALUE_LENGTH = 40;

export function statsCsv(report: StatsReport, rows: CsvRows): string {
  const build = { figures: figureRows, 'pull-requests': pullRequestRows, threads: threadRows }[rows];
  return stringify(build(report), {
    header: true,
    columns: COLUMNS[rows].split(/\s+/),
    // Without the mark, Excel reads UTF-8 in the system's code page.
    bom: true,
    record_delimiter: 'windows',
    cast: {
      string: asText,
      date: (date) => date.toISOString().slice(0, 19).replace('T', ' '),
      number: (value) => String(Number(value.toFixed(6))),
      boolean: String,
    },
  });
}

function asText(text: string): string {
  const line = singleLine(text).replace(FORMULA_START, "$1'");
  return line.length <= MAX_VALUE_LENGTH && READ_AS_A_VALUE.test(line) ? `'${line}` : line;
}

function figureRows({ outcome, period, baseline, problems, projects, total }: StatsReport): Row[] {
  const rowsOf = (project: string | null, value: unknown): Row[] =>
    leaves(value, []).map((leaf) => ({ project, ...leaf }));
  return [
    ...rowsOf(null, { outcome, period, baseline }),
    ...problems.map(({ project, number, message }) => {
      return { project, figure: 'problem', value: number === null ? message : `Pull request ${number}: ${message}` };
    }),
    ...(outcome === 'failed' ? [] : rowsOf('total', total)),
    ...projects.flatMap(({ name, figures, ranks = {} }) => (figures ? rowsOf(name, { ...figures, ranks }) : [])),
  ];
}

/** Each value under its path in the JSON report. An item of a list goes by its name, or the day that it starts. */
function leaves(value: unknown, path: readonly string[]): Row[] {
  if (typeof value !== 'object' || value === null) {
    const isTime = typeof value === 'string' && /^(since|until)$/.test(path.at(-1) ?? '');
    return [{ figure: path.join('.'), value: isTime ? new Date(value) : value }];
  }
  if (!Array.isArray(value)) return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
  return value.flatMap(({ name, since, ...rest }: Row) =>
    leaves(rest, [...path, `${name ?? String(since).slice(0, 10)}`]),
  );
}

function pullRequestRows({ records, period, problems }: StatsReport): Row[] {
  const read = records.map((record): Row => {
    const { threads, usage, afterMerge } = record;
    const { inputTokens, outputTokens, costUsd, knownCostUsd, isLowerBound = false } = spendingOf([record]);
    const times = (['createdAt', 'firstReviewAt', 'firstHumanReviewAt', 'approvedAt', 'mergedAt'] as const).map(
      (key) => [key, record[key] && new Date(record[key])],
    );
    return {
      ...record,
      ...Object.fromEntries(times),
      ...Object.fromEntries(THREAD_FATES.map((name) => [name, countOf(threads, ({ fate }) => fate === name)])),
      ...(usage && { inputTokens, outputTokens, costUsd }),
      ...{ knownCostUsd, isLowerBound },
      period: record.createdAt < period.since ? 'baseline' : 'period',
      threads: threads.length,
      actedOn: countOf(threads, isActedOn),
      defectsAfterMerge: afterMerge?.defects.length,
    };
  });
  const unread = problems
    .filter(({ kind }) => kind === 'project' || kind === 'pull-request')
    .map(({ project, number, message }) => ({ project, number, review: 'unread', problem: message }));
  return [...read, ...unread];
}

function threadRows({ records }: StatsReport): Row[] {
  return records.flatMap(({ project, number, createdAt, threads }) =>
    threads.map(({ sources, reactions, modelLabel, ...thread }) => ({
      ...thread,
      ...{ project, number, openedAt: new Date(createdAt), sources: sources.join(', ') },
      ...{ thumbsUp: reactions?.up, thumbsDown: reactions?.down, labelledBy: modelLabel?.model },
      ...{ modelLabelledVerdict: modelLabel?.verdict, modelLabelledCause: modelLabel?.cause },
    })),
  );
}
