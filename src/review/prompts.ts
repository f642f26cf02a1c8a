import type { Guideline } from '../context/rules/guidelines.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData, estimateTokens } from '../core/text.ts';
import type { PromptPart } from '../engines/engine.ts';
import { PLACEHOLDER_EXAMPLE } from '../secrets/placeholder.ts';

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

export function guidelinesSection(guidelines: readonly Guideline[]): string {
  if (guidelines.length === 0) return '';
  const texts = guidelines.map(({ path, scope, text }) => asData(`${path}, which covers ${scope}`, text));
  return ["## The project's guidelines", ...texts].join('\n\n');
}
