import type { Guideline } from '../context/rules/guidelines.ts';
import type { ChangedFile } from '../core/change.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens, shorten } from '../core/text.ts';
import { visibleText } from '../core/visible-text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { PLACEHOLDER_EXAMPLE } from '../secrets/placeholder.ts';
import type { RaisedPoint, ReviewSession } from './session.ts';

/** How every prompt explains its data tags, its placeholders and the date. */
export function untrustedDataNote(): string {
  const today = new Date().toISOString().slice(0, 10);
  return loadPrompt('untrusted-data', { placeholder: PLACEHOLDER_EXAMPLE, today });
}

export function instructions(name: 'find' | 'verify'): PromptPart {
  const text = loadPrompt(name, { untrustedData: untrustedDataNote(), severities: loadPrompt('severities') });
  return { role: 'system', text };
}

export function userPart(sections: readonly string[], endsSharedPrefix = false): PromptPart {
  return { role: 'user', text: sections.filter(Boolean).join('\n\n'), endsSharedPrefix };
}

export function promptTokens(parts: readonly PromptPart[]): number {
  return parts.reduce((sum, part) => sum + estimateTokens(part.text), 0);
}

/** The first lines that fit, then how many did not. */
export function linesWithin(lines: readonly string[], maxTokens: number): string {
  let used = 0;
  const firstLeftOut = lines.findIndex((line) => {
    used += estimateTokens(line);
    return used > maxTokens;
  });
  if (firstLeftOut < 0) return lines.join('\n');
  return [...lines.slice(0, firstLeftOut), `(${lines.length - firstLeftOut} more lines not shown)`].join('\n');
}

const MAX_OVERVIEW_TOKENS = 4000;

/** The title, the description and all changed files, in a tenth of the prompt at most. */
export function changeOverview(session: ReviewSession, maxPromptTokens: number): string {
  const { title, description, files } = session.source.change;
  const share = Math.min(MAX_OVERVIEW_TOKENS, maxPromptTokens / 10) / 2;
  const purpose = session.masker.mask(`${title}\n\n${visibleText(description)}`.trim());
  const listed = files.filter((file) => session.context.maySend(file)).map(listedFile);
  return [
    '## The change',
    purpose &&
      asData(
        'title and description',
        linesWithin(
          purpose.split('\n').map((line) => shorten(line, share)),
          share,
        ),
      ),
    asData('all changed files', linesWithin(listed, share)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function listedFile(file: ChangedFile): string {
  if (file.status === 'modified') return file.path;
  return `${file.path} (${file.status === 'renamed' ? `was ${file.oldPath}` : file.status})`;
}

export function guidelinesSection(guidelines: readonly Guideline[]): string {
  if (guidelines.length === 0) return '';
  const texts = guidelines.map(({ path, scope, text }) => asData(`${path}, which covers ${scope}`, text));
  return ["## The project's guidelines", ...texts].join('\n\n');
}

const MAX_POINT_LENGTH = 400;

/** One line. */
export function describePoint(point: RaisedPoint, session: ReviewSession): string {
  const where = point.location ? ` at ${point.location.path}:${point.location.startLine}` : '';
  const who = { us: `our comment (${point.state})`, person: "a person's comment", linter: "a linter's report" }[
    point.by
  ];
  const words = session.masker.mask([point.title, point.text].filter(Boolean).join('. '));
  return `${who}${where}: ${shorten(words.replace(/\s+/g, ' '), MAX_POINT_LENGTH)}`;
}
