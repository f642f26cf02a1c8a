import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { printable } from '../report/safe-code.ts';
import type { Cell, Mark, Section, Table } from './document.ts';
import { UNKNOWN } from './numbers.ts';
import { STYLESHEET, type Tone } from './stylesheet.ts';

/** Markup made by hono's `html` template, which escapes every string put into it. */
export type Html = ReturnType<typeof html>;

interface Page {
  readonly title: string;
  readonly body: Html;
  /** More CSS rules. They are not escaped, so never pass outside text. */
  readonly css?: string;
  readonly head?: Html;
}

/** A policy that allows no script and nothing from outside. It also forbids `style` attributes, so use classes. */
export function contentSecurityPolicy(css = ''): string {
  const hash = createHash('sha256')
    .update(STYLESHEET + css)
    .digest('base64');
  return `default-src 'none'; style-src 'sha256-${hash}'; img-src data:; base-uri 'none'; form-action 'self'`;
}

export async function renderPage({ title, body, css = '', head }: Page): Promise<string> {
  return String(
    await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${contentSecurityPolicy(css)}">
<link rel="icon" href="data:,">
<title>${title}</title>
<style>${raw(STYLESHEET + css)}</style>${head}
</head>
<body><main>${body}</main></body>
</html>
`,
  );
}

export interface Tile {
  readonly label: string;
  readonly value: string;
  readonly note?: string;
  readonly tone?: Tone;
  readonly mark?: Mark;
}

interface Column {
  readonly heading: string;
  readonly kind?: 'number' | 'bar';
}

/** The column of a `meter`. */
export const BAR: Column = { heading: '', kind: 'bar' };

export function tiles(items: readonly Tile[]): Html {
  const each = items.map(
    ({ label, value, note, tone, mark }) =>
      html`<div class="tile ${value === UNKNOWN ? 'muted' : tone}"><dt>${marked(label, mark)}</dt><dd class="value">${value}</dd><dd class="note">${note}</dd></div>`,
  );
  return html`<dl class="tiles">${each}</dl>\n`;
}

export function section(title: string | Html, lead: string | undefined, content?: Html): Html {
  return html`<section class="part"><header><h2>${title}</h2><p class="note">${lead}</p></header>${content}</section>\n`;
}

export function card(title: string | Html, content: Html, note?: string): Html {
  return html`<section class="card"><div><h3>${title}</h3>${note && html`<p class="note">${note}</p>`}</div>${content}</section>\n`;
}

/** Puts cards side by side where there is room. */
export function grid(cards: readonly Html[]): Html {
  return html`<div class="grid">${cards}</div>\n`;
}

export function notice(title: string, items: readonly string[], tone: Tone = 'warn'): Html {
  const list = items.map((item) => html`<li>${item}</li>`);
  return html`<section class="notice ${tone}"><h3>${title}</h3><ul>${list}</ul></section>\n`;
}

export function numberColumns(...headings: readonly string[]): Column[] {
  return headings.map((heading) => ({ heading, kind: 'number' }));
}

/** A table that scrolls sideways by itself on a narrow screen. */
export function table(columns: readonly Column[], rows: ReadonlyArray<ReadonlyArray<string | Html>>): Html {
  const align = (index: number): string => columns[index]?.kind ?? '';
  const head = columns.map(({ heading }, index) => html`<th scope="col" class="${align(index)}">${heading}</th>`);
  const body = rows.map(
    (row) => html`<tr>${row.map((cell, index) => html`<td class="${align(index)}">${cell}</td>`)}</tr>\n`,
  );
  return html`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** A figure with its interval beside it, and what it rests on beneath it. */
export function figure(value: string, basis: string | Html = '', range = ''): Html {
  const shown = value === UNKNOWN ? html`<span class="unknown">${value}</span>` : html`<b>${value}</b>`;
  return html`${shown}${range && html` <span class="range">${range}</span>`}${basis && html`<span class="note">${basis}</span>`}`;
}

/** A bar for a table's cell. `share` is from 0 to 1. */
export function meter(share: number, tone: Tone): Html {
  const width = Math.round(share * 10_000) / 100;
  return html`<svg class="meter ${tone}" aria-hidden="true"><rect class="track" width="100%" height="100%" rx="3"/><rect class="fill" width="${width}%" height="100%" rx="3"/></svg>`;
}

/** A heading or label, with a tag for its mark if it has one. */
export function marked(text: string, mark: Mark | undefined): Html {
  return html`${text}${mark && html` <span class="tag">${mark}</span>`}`;
}

/** A link with text that others wrote. It is plain text unless the address is a web address. */
export function webLink(text: string, url: string | null | undefined): Html {
  return url && /^https?:\/\//i.test(url) ? html`<a href="${url}" rel="noreferrer">${theirs(text)}</a>` : theirs(text);
}

/**
 * Shows text that others wrote, so that nothing in it is invisible and its direction does not spill onto its
 * neighbours.
 */
export function theirs(text: string): Html {
  return html`<bdi>${printable(text)}</bdi>`;
}

/** A section of the document model as a card. Its lead is left to the part of the page that holds the card. */
export function sectionCard(section: Section): Html {
  return card(marked(section.heading, section.mark), sectionContent(section));
}

/** The table and the notes of a section. */
export function sectionContent({ table, notes = [] }: Section): Html {
  const paragraphs = notes.filter(Boolean).map((note) => html`<p class="note">${printable(note)}</p>`);
  return html`${table && sectionTable(table)}${paragraphs}`;
}

function sectionTable({ header: [heading = '', ...headings], rows, bars }: Table): Html {
  const cells = rows.map(([name = '', ...figures], index) => {
    const bar = bars?.[index];
    return [nameCell(name), ...(bar ? [meter(bar.share, bar.tone)] : []), ...figures.map(figureCell)];
  });
  return table([{ heading }, ...(bars ? [BAR] : []), ...numberColumns(...headings)], cells);
}

function nameCell(cell: string | Cell): string | Html {
  if (typeof cell === 'string') return printable(cell);
  return html`${webLink(cell.text, cell.url)}${cell.note && html`<span class="note">${cell.note}</span>`}`;
}

function figureCell(cell: string | Cell): string | Html {
  if (typeof cell === 'string') return cell;
  const { text, range, note, detail } = cell;
  return figure(text, detail ? html`${note}<span class="wide">; ${detail}</span>` : note, range);
}
