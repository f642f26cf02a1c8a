import { createHash } from 'node:crypto';
import { html, raw } from 'hono/html';
import { printable } from '../report/safe-code.ts';
import type { Cell, Mark, Section, Table } from './document.ts';
import { AT_LEAST, UNKNOWN } from './numbers.ts';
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

export interface Column {
  readonly heading: string | Html;
  /** The heading as plain text, where it is markup. */
  readonly label?: string;
  readonly sort?: 'ascending' | 'descending';
  readonly kind?: 'number' | 'bar';
}

/** The column of a `meter`. */
export const BAR: Column = { heading: '', kind: 'bar' };

export function tiles(items: readonly Tile[]): Html {
  const each = items.map(
    ({ label, value, note, tone, mark }) =>
      html`<div class="tile ${value === UNKNOWN ? 'muted' : tone}"><dt>${marked(label, mark)}</dt><dd class="value">${bounded(value)}</dd><dd class="note">${note}</dd></div>`,
  );
  return html`<dl class="tiles">${each}</dl>\n`;
}

export function section(title: string | Html, lead: string | undefined, content?: Html): Html {
  return html`<section class="part"><header><h2>${title}</h2><p class="note">${lead}</p></header>${content}</section>\n`;
}

export function card(title: string | Html, content: Html, note?: string): Html {
  return html`<section class="card"><div><h3>${title}</h3>${note && html`<p class="note">${note}</p>`}</div>${content}</section>\n`;
}

/** Shows one of up to three parts at a time, with no script. `name` is unique on the page. */
export function tabs(name: string, label: string, parts: ReadonlyArray<readonly [string, Html]>, chosen: number): Html {
  const choices = parts.map(
    ([text], index) => html`<label><input type="radio" name="${name}"${index === chosen && ' checked'}>${text}</label>`,
  );
  const panels = parts.map(([, content]) => html`<section class="card">${content}</section>`);
  return html`<div class="tabs"><div role="radiogroup" aria-label="${label}"><span class="note">${label}</span>${choices}</div>${panels}</div>\n`;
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

const MAX_PHONE_COLUMNS = 3;

export function table(columns: readonly Column[], rows: ReadonlyArray<ReadonlyArray<string | Html>>): Html {
  const align = (index: number): string => columns[index]?.kind ?? '';
  const head = columns.map(
    ({ heading, sort }, index) =>
      html`<th scope="col" class="${align(index)}"${sort && html` aria-sort="${sort}"`}>${heading}</th>`,
  );
  // A phone has no room for many columns, so the stylesheet makes each row a block, with these labels.
  const isStacked = columns.filter(({ kind }) => kind !== 'bar').length > MAX_PHONE_COLUMNS;
  const label = (index: number): Html | false =>
    isStacked && index > 0 && html` data-label="${columns[index]?.label ?? columns[index]?.heading}"`;
  const body = rows.map(
    (row) =>
      html`<tr>${row.map((cell, index) => html`<td class="${align(index)}"${label(index)}>${cell}</td>`)}</tr>\n`,
  );
  return html`<div class="scroll"><table class="${isStacked && 'stacked'}"><thead><tr>${head}</tr></thead><tbody>${body}</tbody></table></div>`;
}

/** A figure with its interval beside it, and what it rests on beneath it. */
export function figure(value: string, basis: string | Html = '', range = ''): Html {
  const shown = value === UNKNOWN ? html`<span class="unknown">${value}</span>` : html`<b>${bounded(value)}</b>`;
  return html`${shown}${range && html` <span class="range">${range}</span>`}${basis && html`<span class="note">${basis}</span>`}`;
}

/** Sets "at least" smaller than its figure, so that the figure keeps its room. */
export function bounded(value: string): Html {
  if (!value.startsWith(AT_LEAST)) return html`${value}`;
  return html`<small class="bound">${AT_LEAST}</small>${value.slice(AT_LEAST.length)}`;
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

/** The table and the notes of a section. `head` may change its columns, to make links of their headings. */
export function sectionContent({ table, notes = [] }: Section, head?: (column: Column) => Column): Html {
  const paragraphs = notes.filter(Boolean).map((note) => html`<p class="note">${printable(note)}</p>`);
  return html`${table && sectionTable(table, head)}${paragraphs}`;
}

function sectionTable(
  { header: [heading = '', ...headings], rows, bars }: Table,
  head = (column: Column): Column => column,
): Html {
  const cells = rows.map(([name = '', ...figures], index) => {
    const bar = bars?.[index];
    return [nameCell(name), ...(bar ? [meter(bar.share, bar.tone)] : []), ...figures.map(figureCell)];
  });
  return table([{ heading }, ...(bars ? [BAR] : []), ...numberColumns(...headings).map(head)], cells);
}

function nameCell(cell: string | Cell): string | Html {
  if (typeof cell === 'string') return printable(cell);
  const { text, url, note } = cell;
  // An address that is only a query leads to another of our own pages.
  const name = url?.startsWith('?') ? html`<a href="${url}">${theirs(text)}</a>` : webLink(text, url);
  return html`${name}${note && html`<span class="note">${printable(note)}</span>`}`;
}

function figureCell(cell: string | Cell): string | Html {
  if (typeof cell === 'string') return cell;
  const { text, range, note, detail, isWeak } = cell;
  const shown = figure(text, detail ? html`${note}<span class="wide">; ${detail}</span>` : note, range);
  return isWeak ? html`<span class="weak">${shown}</span>` : shown;
}
