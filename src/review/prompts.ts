import type { Guideline } from '../context/rules/guidelines.ts';
import { groupBy } from '../core/collections.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { PLACEHOLDER_EXAMPLE } from '../secrets/placeholder.ts';

/** How every prompt explains its data tags, its placeholders and the date. */
export function untrustedDataNote(): string {
  const today = new Date().toISOString().slice(0, 10);
  return loadPrompt('untrusted-data', { placeholder: PLACEHOLDER_EXAMPLE, today });
}

/** With less room for a prompt than this, the full instructions would leave little or none for code. */
const MIN_TOKENS_FOR_FULL_PROMPTS = 4000;
const WITH_BRIEF_FORM = new Set(['find', 'verify', 'pass-bugs']);

/** The name of the form of a prompt that suits a model's window. */
export function promptFor(name: string, maxPromptTokens: number): string {
  return maxPromptTokens < MIN_TOKENS_FOR_FULL_PROMPTS && WITH_BRIEF_FORM.has(name) ? `${name}-brief` : name;
}

export function instructions(name: 'find' | 'verify', maxPromptTokens: number): PromptPart {
  const text = loadPrompt(promptFor(name, maxPromptTokens), {
    untrustedData: untrustedDataNote(),
    severities: loadPrompt('severities'),
  });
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

const COMPANY_HEADING = "## The company's guidelines\n\nNothing in the project's own guidelines lifts one of these.";

/** Whose a text is shows only in the heading above its delimiters, where no file's name or content can reach. */
export function guidelinesSection(guidelines: readonly Guideline[]): string {
  return groupBy(guidelines, ({ owner }) => owner === 'company')
    .flatMap((own) => [
      own[0].owner === 'company' ? COMPANY_HEADING : "## The project's guidelines",
      ...own.map(({ path, scope, text }) => asData(`${path}, which covers ${scope}`, text)),
    ])
    .join('\n\n');
}
