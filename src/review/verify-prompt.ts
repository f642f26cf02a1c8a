import type { Lesson } from '../context/rules/lessons.ts';
import type { Finding } from '../core/finding.ts';
import { asData, shorten, spellOut } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import type { Candidate } from './candidates.ts';
import { changeOverview, describePoint, instructions, linesWithin, userPart } from './prompt-parts.ts';
import type { RaisedPoint, ReviewSession } from './session.ts';

/** What `duplicateOf` may name. */
export type Reference =
  | { readonly kind: 'candidate'; readonly candidate: Candidate }
  | { readonly kind: 'raised'; readonly point: RaisedPoint }
  | { readonly kind: 'lesson'; readonly lesson: Lesson };

export interface VerifyMaterial {
  readonly candidates: readonly Candidate[];
  readonly code: readonly string[];
  /** Numbered after the candidates. */
  readonly references: readonly Reference[];
}

const REFERENCES_SHARE = 0.15;
const MAX_REFERENCE_TOKENS = 8000;

/** Shows the candidates and their code, but not the finder's reasoning or score, which would sway the verdict. */
export function verifyPrompt(session: ReviewSession, material: VerifyMaterial, maxPromptTokens: number): PromptPart[] {
  const { candidates, code, references } = material;
  const others = references.map(
    (reference, index) => `${candidates.length + index + 1}. ${describe(reference, session)}`,
  );
  const listed = linesWithin(others, Math.min(MAX_REFERENCE_TOKENS, maxPromptTokens * REFERENCES_SHARE));
  return [
    instructions('verify'),
    userPart([changeOverview(session, maxPromptTokens)], true),
    userPart(
      [
        '## The code',
        ...code,
        '## The candidates',
        ...candidates.map((candidate, index) => asData(`candidate ${index + 1}`, describeCandidate(candidate))),
        others.length > 0
          ? `## For \`duplicateOf\` only: give these no verdict\n\n${asData('other comments', listed)}`
          : '',
        `Give a verdict on ${candidates.length === 1 ? 'candidate 1' : `each of candidates 1 to ${candidates.length}`}.`,
      ],
      true,
    ),
  ];
}

export function describeCandidate({ finding, trigger }: Candidate): string {
  const lookAlikes = finding.suggestion === null ? '' : spellOutLookAlikes(finding);
  return [
    `${place(finding)} (${finding.severity}, ${finding.category})`,
    `Title: ${finding.title}`,
    `Comment: ${finding.body}`,
    trigger && `Trigger: ${trigger}`,
    finding.rule && `Rule in ${finding.rule.path}: ${finding.rule.quote}`,
    `Lines:\n${finding.quote}`,
    finding.suggestion !== null && `Replacement for those lines:\n${finding.suggestion}`,
    lookAlikes,
  ]
    .filter(Boolean)
    .join('\n');
}

function place({ path, side, startLine, endLine }: Finding): string {
  return `${path}:${startLine}${endLine > startLine ? `-${endLine}` : ''}${side === 'old' ? ', removed lines' : ''}`;
}

function describe(reference: Reference, session: ReviewSession): string {
  if (reference.kind === 'raised') return describePoint(reference.point, session);
  if (reference.kind === 'lesson') return `a lesson from comments that the team dismissed: ${reference.lesson.text}`;
  const { finding } = reference.candidate;
  return `another candidate at ${place(finding)}: ${finding.title}. ${shorten(finding.body.replace(/\s+/g, ' '), 300)}`;
}

/** Odd spaces, invisible characters, dashes, curly quotes and full-width forms, which models read as plain ASCII. */
const LOOK_ALIKE = /[^\P{Z} ]|[\p{Cf}\u2010-\u201F\u2212\u301C\uFF01-\uFF5E]/gu;

function spellOutLookAlikes({ quote, suggestion, body }: Finding): string {
  const spell = (text: string): string => text.replace(LOOK_ALIKE, spellOut);
  const [before, after] = [spell(quote), spell(suggestion ?? '')];
  if (before !== quote || after !== suggestion) {
    return `With look-alike characters spelt out, the lines are:\n${before}\nand the replacement is:\n${after}`;
  }
  return /U\+[0-9A-F]{4}|\u3000|full.?width|全角/i.test(body)
    ? 'Neither holds a look-alike character: spaces are U+0020.'
    : '';
}
