import type { Location } from '../core/finding.ts';
import { shorten } from '../core/text.ts';
import type { Messages } from '../i18n/messages.ts';
import { lineRange } from './digest.ts';
import { codeSpan } from './safe-code.ts';
import { sanitiseInline } from './sanitise.ts';

/** Where Markdown is going to be shown. */
export interface MarkdownTarget {
  readonly language: string;
  /** Whether `<details>` and `<sub>` are rendered. */
  readonly html: boolean;
  readonly maxLength: number;
  fileUrl(path: string, line: number | null, at: 'head' | 'base' | 'rules'): string | null;
}

const MAX_TITLE_LENGTH = 300;

export function paragraphs(blocks: ReadonlyArray<string | null | undefined | false>): string {
  return blocks.filter(Boolean).join('\n\n');
}

export function oneLine(text: string, length = MAX_TITLE_LENGTH): string {
  return sanitiseInline(shorten(text, length)).trim();
}

export function link(label: string, url: string | null): string {
  if (url === null) return label;
  const destination = url
    .replace(/[\s<>`\\]/g, encodeURIComponent)
    .replaceAll('(', '%28')
    .replaceAll(')', '%29');
  return `[${label}](${destination})`;
}

/** `path:lines`, linked to a thread if there is one, else to the code. */
export function placeLink(place: Location, target: MarkdownTarget, words: Messages, threadUrl?: string | null): string {
  const url = threadUrl || target.fileUrl(place.path, place.startLine, place.side === 'old' ? 'base' : 'head');
  const linked = link(codeSpan(`${place.path}:${lineRange(place)}`), url);
  return place.side === 'old' ? words.removed(linked) : linked;
}

export function smallPrint(text: string, target: MarkdownTarget): string {
  return target.html && text ? `<sub>${text}</sub>` : text;
}

/** A collapsed section, where HTML is rendered. `label` is not sanitised, so it must be our own wording. */
export function folded(label: string, body: string, target: MarkdownTarget): string {
  return target.html ? `<details>\n<summary>${label}</summary>\n\n${body}\n\n</details>` : `**${label}**\n\n${body}`;
}

/**
 * Renders with `limits`, and while the text is too long lowers them one after another, in the order of `cuts`, each
 * only as far as needed. If no cut is enough, what is left must be short plain text, since it is clipped.
 */
export function fitWithin<Part extends string>(
  maxLength: number,
  limits: Readonly<Record<Part, number>>,
  cuts: ReadonlyArray<readonly [part: NoInfer<Part>, floor: number]>,
  render: (limits: Readonly<Record<Part, number>>, shortened: boolean) => string,
): string {
  let current = limits;
  let text = render(current, false);
  for (const [part, floor] of cuts) {
    if (text.length <= maxLength) break;
    let tooMany = current[part];
    if (tooMany <= floor) continue;
    current = { ...current, [part]: floor };
    text = render(current, true);
    while (text.length <= maxLength && tooMany - current[part] > 1) {
      const halfway = { ...current, [part]: Math.floor((current[part] + tooMany) / 2) };
      const longer = render(halfway, true);
      if (longer.length > maxLength) tooMany = halfway[part];
      else [current, text] = [halfway, longer];
    }
  }
  return shorten(text, maxLength);
}
