import { type GuideGroup, isSetApart } from '../../core/guide.ts';
import type { Report } from '../../core/report.ts';
import { inARow, requirementState, unmetFirst } from '../digest.ts';
import { factRow, INDENT, paragraph, type Screen, section } from './screen.ts';

const REQUIREMENT_MARKS = {
  met: ['✓', 'green'],
  'not-met': ['✗', 'red'],
  'not-checkable': ['?', 'yellow'],
  'left-for-later': ['-', 'dim'],
} as const;

/** What is for the person who reviews, as groups of lines: failed checks, requirements, decisions and the files. */
export function guideBlocks({ failedChecks = [], tickets = [], guide }: Report, screen: Screen): string[][] {
  const { words, colours } = screen;
  const checks = failedChecks.flatMap(({ name, description }) =>
    paragraph([name, description].filter(Boolean).join(': '), screen, `${INDENT}${colours.red('✗')} `),
  );
  const requirements = tickets.map(({ key, title, requirements: own }) => {
    const lines = unmetFirst(own).flatMap((requirement) => {
      const state = requirementState(requirement);
      const [mark, colour] = REQUIREMENT_MARKS[state];
      const text = inARow(requirement.quote, requirement.note);
      return paragraph(`${words.requirement[state]}: ${text}`, screen, `${INDENT}${colours[colour](mark)} `);
    });
    return section(`${words.requirementsOf(key)}: ${title}`, lines, screen);
  });

  const { groups = [], decisions = [], outdated = false } = guide ?? {};
  const group = ({ title, summary, paths }: GuideGroup, mark: string): string[] => [
    ...paragraph([title, summary].filter(Boolean).join(': '), screen, `${INDENT}${mark} `),
    ...factRow(paths, screen, INDENT + ' '.repeat(mark.length + 1)),
  ];
  const order = [
    ...(outdated ? paragraph(words.guide.outdated, screen, INDENT, colours.dim) : []),
    ...groups.filter((each) => !isSetApart(each)).flatMap((each, index) => group(each, `${index + 1}.`)),
  ];
  const judged = decisions.flatMap(({ text, path }) => paragraph(inARow(text, path), screen, `${INDENT}- `));
  const setApart = groups.filter(isSetApart).flatMap((each) => group(each, '-'));
  return [
    section(words.failedChecks, checks, screen),
    ...requirements,
    section(words.guide.decisions, judged, screen),
    section(words.guide.order, order, screen),
    section(words.guide.setApart, setApart, screen),
  ];
}
