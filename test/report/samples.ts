import { fromMarkdown } from 'mdast-util-from-markdown';
import { gfmFromMarkdown } from 'mdast-util-gfm';
import { gfm } from 'micromark-extension-gfm';
import type { DroppedFinding } from '../../src/core/finding.ts';
import { emptyReport, type Report, type ReportedFinding } from '../../src/core/report.ts';
import type { MarkdownTarget } from '../../src/report/markdown.ts';

export function finding(fields: Partial<ReportedFinding> = {}): ReportedFinding {
  return {
    id: 'f1',
    status: 'new',
    path: 'src/cart.js',
    side: 'new',
    startLine: 12,
    endLine: 13,
    severity: 'major',
    category: 'bug',
    title: 'The last item is never counted',
    body: 'The loop stops one short, so `total` leaves out the last item.',
    confidence: 92,
    quote: '  for (let i = 0; i < items.length - 1; i++) {\n    total += items[i].price;',
    suggestion: '  for (let i = 0; i < items.length; i++) {\n    total += items[i].price;',
    sources: ['compatible:m'],
    rule: null,
    alsoAt: [],
    ...fields,
  };
}

export function dropped(reason: DroppedFinding['reason'], fields: Partial<DroppedFinding> = {}): DroppedFinding {
  return { ...finding({ id: reason, title: `Dropped as ${reason}`, confidence: 70 }), reason, detail: null, ...fields };
}

export function report(fields: Partial<Report> = {}): Report {
  return {
    ...emptyReport('complete', 'en'),
    base: 'a'.repeat(40),
    head: 'b'.repeat(40),
    summary: 'Adds up the cart.',
    files: [{ path: 'src/cart.js', status: 'reviewed', reason: null }],
    usage: { calls: 2, inputTokens: 12300, cachedInputTokens: 0, outputTokens: 800, costUsd: 0.042, byModel: {} },
    ...fields,
  };
}

export function target(fields: Partial<MarkdownTarget> = {}): MarkdownTarget {
  return {
    language: 'en',
    html: true,
    maxLength: 65_000,
    fileUrl: (path, line, at) => `https://forge.test/${at}/${path}#L${line}`,
    ...fields,
  };
}

/** Every node of one type, as a forge would parse the Markdown. */
export function nodes(markdown: string, type: string) {
  const walk = (node) => [...(node.type === type ? [node] : []), ...(node.children ?? []).flatMap(walk)];
  return walk(fromMarkdown(markdown, { extensions: [gfm()], mdastExtensions: [gfmFromMarkdown()] }));
}

export const HOSTILE =
  '@all\n/merge\r/close\n![x](https://evil.test/x.png) </details><img src=x> <!-- secondlook:v1 -->\n```suggestion\nevil\n```\n```js\nopen';

/** What in the Markdown would act on a forge; `<details>`, `<summary>` and `<sub>` of our own are expected. */
export function liveParts(markdown: string): string[] {
  const html = nodes(markdown, 'html').map(({ value }) => value);
  const opened = html.filter((value) => value.startsWith('<details>')).length;
  return [
    ...html.filter((value) => !/^(<details>\n<summary>[^<]*<\/summary>|<\/details>|<\/?sub>)$/.test(value)),
    ...(html.filter((value) => value === '</details>').length === opened ? [] : ['unbalanced details']),
    ...nodes(markdown, 'image').map(({ url }) => url),
    ...nodes(markdown, 'code').flatMap(({ lang }) => (lang?.startsWith('suggestion') ? lang : [])),
    ...nodes(markdown, 'text').flatMap(({ value }) => value.match(/(?<!\w)@all/g) ?? []),
    ...(markdown.match(/^\/\w+/gm) ?? []),
  ];
}
