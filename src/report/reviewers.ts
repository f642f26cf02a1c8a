import type { Report, Reviewer } from '../core/report.ts';
import type { Messages } from '../i18n/messages.ts';
import { formatReport } from './format-report.ts';
import { codeSpan } from './safe-code.ts';
import { createScreen, paragraph } from './terminal/screen.ts';
import { terminalSafe } from './terminal-text.ts';

type Format = Parameters<typeof formatReport>[1];
type Options = Parameters<typeof formatReport>[2];

/** Earlier reviews in one format, which says whose each finding is. `joint` is all of `reviews` in one report. */
export async function formatReviews(
  joint: Report,
  reviews: readonly Report[],
  format: Format,
  options: Options,
): Promise<string> {
  if (format === 'json') return formatReport(joint, format, options);
  if (format !== 'terminal' && format !== 'markdown')
    return formatReport(reviews.length > 1 ? withLoginsInTitles(joint) : joint, format, options);

  const screen = createScreen(options, joint.language);
  const { words, colours } = screen;
  const isMarkdown = format === 'markdown';
  const show = isMarkdown ? codeSpan : String;
  const line = (text: string, mark: string): string =>
    `${isMarkdown ? terminalSafe(mark + text) : paragraph(text, screen, '', colours.bold).join('\n')}\n`;
  const parts = leftOutLines(joint, words, show).map((text) => line(text, '> '));
  for (const review of reviews.length > 0 ? reviews : [joint]) {
    if (review !== joint) parts.push(line(reviewHeading(review.reviewers ?? [], words, show), '# '));
    parts.push(await formatReport(review, format, options));
  }
  return parts.join('\n');
}

/** For formats that have one list and no field for an account. */
function withLoginsInTitles(report: Report): Report {
  const logins = new Map(report.reviewers?.map(({ id, login }) => [id, login]));
  const findings = report.findings.map((finding) => ({
    ...finding,
    title: `[${logins.get(finding.postedBy ?? '')}] ${finding.title}`,
  }));
  return { ...report, findings };
}

/** An account with what the forge says of it. `show` makes its login safe for where it goes. */
export function describeReviewer(
  { login, isBot, isMember, standing }: Reviewer,
  { reviewer: words, comma }: Messages,
  show: (login: string) => string = String,
): string {
  const membership = isMember ? words.member : words.notMember;
  const facts = [
    isBot ? words.bot : words.notBot,
    isMember === null ? words.membershipUnknown : membership,
    ...(standing === 'named' || standing === 'own' ? [words[standing]] : []),
  ];
  return `${show(login)} (${facts.join(comma)})`;
}

/** The heading of the findings that these accounts posted. */
export function reviewHeading(
  reviewers: readonly Reviewer[],
  words: Messages,
  show?: (login: string) => string,
): string {
  return words.reviewer.findings(reviewers.map((each) => describeReviewer(each, words, show)).join(words.comma));
}

/** A line for each stranger whose markers were not read. */
export function leftOutLines({ reviewers = [] }: Report, words: Messages, show?: (login: string) => string): string[] {
  return reviewers
    .filter(({ standing }) => standing === 'stranger')
    .map((stranger) => words.reviewer.leftOut(describeReviewer(stranger, words, show)));
}
