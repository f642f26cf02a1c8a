import { createInterface } from 'node:readline';
import { applySuggestions, type Fixable, type FixResult, isFixable, type Refusal } from '../app/apply-suggestions.ts';
import { encodingOf } from '../config/globs.ts';
import type { RepositorySettings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Finding } from '../core/finding.ts';
import type { Report } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { findCheckout, mergeBase } from '../git/checkout.ts';
import { plural } from '../i18n/format.ts';
import { bySeverity, notesOf } from '../report/digest.ts';
import { reviewHeading } from '../report/reviewers.ts';
import { createScreen, INDENT, paragraph, type Screen } from '../report/terminal/screen.ts';
import { diffFrame, findingHeading, placeName } from '../report/terminal/terminal-finding.ts';

export interface Terminal {
  readonly input: NodeJS.ReadableStream & { readonly isTTY?: boolean };
  readonly output: NodeJS.WritableStream & { readonly isTTY?: boolean; readonly columns?: number };
}

const REFUSALS: Readonly<Record<Refusal, string>> = {
  changed: 'the lines differ from those that were reviewed',
  overlaps: 'another suggestion has changed these lines',
  encoding: 'the file is not UTF-8 and the suggestion is not plain ASCII',
  missing: 'the file cannot be read from the work tree',
  outside: 'the path is a link or leads out of the work tree',
  unwritable: 'the file cannot be written',
};

const QUESTION = 'Apply this fix? [y]es, [n]o, [a]ll, [q]uit: ';
const ANSWERS = ['yes', 'no', 'all', 'quit'] as const;
type Answer = (typeof ANSWERS)[number];

/**
 * `--fix`: asks about each suggestion at a terminal, and applies them all anywhere else. Where there is a report for
 * each of several accounts, "all" is about one account's.
 */
export async function fixFindings(
  given: Report | readonly Report[],
  directory: string,
  scope: RunScope,
  settings: Pick<RepositorySettings, 'encodings'>,
  terminal: Terminal = { input: process.stdin, output: process.stderr },
): Promise<void> {
  const { input, output } = terminal;
  const colour = Boolean(output.isTTY) && !scope.env.NO_COLOR && scope.env.TERM !== 'dumb';
  const reports = [given].flat();
  const screen = createScreen({ colour, columns: output.columns || 100 }, reports[0]?.language ?? 'en');
  const findings = reports.flatMap((report) => bySeverity(report.findings).filter(isFixable));
  const aboutNotes = notesLeftAlone(reports, screen);
  if (findings.length === 0) {
    output.write(`${['There are no suggestions to apply.', ...aboutNotes].join('\n')}\n`);
    return;
  }
  const root = (await findCheckout(directory, scope))?.root;
  if (!root) throw new UsageError('--fix needs a work tree. Run it in the repository, or name that with -C.');

  // Lines are read as the terminal hands them over, so Ctrl-C remains a signal.
  const reader = input.isTTY ? createInterface({ input, terminal: false, signal: scope.signal }) : null;
  const typed = reader?.[Symbol.asyncIterator]();
  let answer: Answer = 'no';
  let askedAbout: Report | undefined;
  async function confirm(finding: Fixable): Promise<boolean> {
    const report = reports.find((each) => each.findings.some((other: Finding) => other === finding));
    if (typed && answer !== 'quit' && (answer !== 'all' || report !== askedAbout)) {
      const whose = report?.reviewers ? paragraph(reviewHeading(report.reviewers, screen.words), screen, INDENT) : [];
      const diff = diffFrame(finding, finding.suggestion, screen);
      output.write(`\n${[...findingHeading(finding, screen), ...whose, '', ...diff].join('\n')}\n\n`);
      answer = await ask(typed, output);
      askedAbout = report;
    }
    return !scope.signal.aborted && (!typed || answer === 'yes' || answer === 'all');
  }
  try {
    const results = await applySuggestions(findings, root, {
      confirm,
      encodingOf: (path) => encodingOf(settings, path),
    });
    output.write(`\n${[...describe(results, screen), ...aboutNotes].join('\n')}\n`);
    // An abort is thrown only now, so that an interrupted run still says which files it changed.
    scope.signal.throwIfAborted();
  } finally {
    reader?.close();
  }
}

/** Says that notes' suggestions were not applied, and how to have them: a note is optional, so `--fix` leaves it. */
function notesLeftAlone(reports: readonly Report[], screen: Screen): string[] {
  const count = reports.flatMap(notesOf).filter(isFixable).length;
  // An earlier review's notes were sorted by its own settings.
  const advice = reports[0]?.reviewers ? '' : ' Add `--min-severity info` to apply those too.';
  const text = `Left out the suggestions of ${plural(count, 'note')}.${advice}`;
  return count > 0 ? paragraph(text, screen) : [];
}

/** Throws unless the work tree has the pull request's head, so that its suggestions never go into another branch. */
export async function requireReviewedCommit(
  { head, findings }: Report,
  directory: string,
  scope: RunScope,
): Promise<void> {
  if (head === null || !findings.some(isFixable)) return;
  const checkout = await findCheckout(directory, scope);
  if (checkout && (await mergeBase(checkout.git, head, 'HEAD')) === head) return;
  throw new UsageError(
    `--fix changed nothing: the pull request's commit ${head.slice(0, 12)} is not checked out here. Check out its branch, pull, and run this again.`,
  );
}

/** Asks about one suggestion. Enter alone declines, and the end of the input quits. */
async function ask(typed: AsyncIterator<string>, output: Terminal['output']): Promise<Answer> {
  for (;;) {
    output.write(QUESTION);
    const line = await typed.next();
    if (line.done) return 'quit';
    const word = line.value.normalize('NFKC').trim().toLowerCase() || 'no';
    const answer = ANSWERS.find((known) => known.startsWith(word));
    if (answer) return answer;
  }
}

function describe(results: readonly FixResult[], screen: Screen): string[] {
  const { green, yellow } = screen.colours;
  const lines = results.flatMap(({ finding, outcome }) => {
    const place = placeName(finding, screen);
    if (outcome === 'declined') return [];
    if (outcome === 'applied') return paragraph(`Fixed ${place}`, screen, `${green('✓')} `);
    return paragraph(`Left ${place} as it is: ${REFUSALS[outcome]}.`, screen, `${yellow('!')} `);
  });
  const applied = results.filter(({ outcome }) => outcome === 'applied').length;
  const total = `Applied ${applied} of ${plural(results.length, 'suggestion')}.`;
  return [...lines, ...paragraph(applied > 0 ? `${total} Nothing is staged; see \`git diff\`.` : total, screen)];
}
