import { groupBy } from '../../core/collections.ts';
import type { Report, SettledFinding } from '../../core/report.ts';
import { notesOf } from '../digest.ts';
import { factRow, INDENT, paragraph, type Screen, section } from './screen.ts';
import { placeName } from './terminal-finding.ts';

// What a local review says of the one before it.

/** The findings that this run has settled, by how. */
export function settledSections(report: Report, screen: Screen): string[][] {
  const { words, colours } = screen;
  return settledNow(report).map((own) => {
    const mark = own[0].state === 'fixed' ? colours.green('✓') : colours.dim('○');
    const lines = own.flatMap((finding) => [
      ...paragraph(finding.title, screen, `${INDENT}${mark} `),
      ...factRow([words.severity[finding.severity], placeName(finding, screen)], screen, INDENT + INDENT),
    ]);
    return section(words.settledState[own[0].state], lines, screen);
  });
}

/** The lines under the outcome: what was settled, what was read and why, and how to dismiss. */
export function memoryLines(report: Report, screen: Screen): string[] {
  const { words, colours } = screen;
  const { memory, settled = [], findings, estimate } = report;
  // On a pull request, nothing has a short id.
  const dismissed = settled.filter(({ state, shortId }) => state === 'wont-fix' && shortId !== undefined).length;
  const counts = [
    ...settledNow(report).map((own) => `${words.settledState[own[0].state]}: ${own.length}`),
    ...(dismissed > 0 ? [words.memory.dismissed(dismissed)] : []),
    ...(memory?.openElsewhere ? [words.memory.openElsewhere(memory.openElsewhere)] : []),
  ];
  const mayDismiss = memory && !estimate && findings.length + notesOf(report).length > 0;
  return [
    ...factRow(counts, screen, INDENT),
    ...whatWasRead(report, screen).flatMap((text) => paragraph(text, screen, INDENT)),
    ...(mayDismiss ? paragraph(words.memory.howToDismiss, screen, INDENT, colours.dim) : []),
  ];
}

function settledNow({ memory, settled = [] }: Report): Array<[SettledFinding, ...SettledFinding[]]> {
  return groupBy(
    settled.filter(({ id }) => memory?.settledNow.includes(id)),
    ({ state }) => state,
  );
}

function whatWasRead({ memory, files, outcome }: Report, { words }: Screen): string[] {
  const { cause, settings = [] } = memory?.afresh ?? {};
  if (cause) return [[words.memory.afresh[cause], settings.join(words.comma)].filter(Boolean).join(': ')];
  if (!memory?.isContinued || outcome !== 'complete') return [];
  const read = files.filter(({ status, reason }) => status === 'reviewed' && reason === null).length;
  return [read > 0 ? words.memory.onlyNew(read) : words.reason['nothing-new']];
}
