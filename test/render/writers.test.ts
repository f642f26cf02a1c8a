import MarkdownIt from 'markdown-it';
import { expect, test } from 'vitest';
import type { Section } from '../../src/render/document.ts';
import { sectionCard } from '../../src/render/html.ts';
import { markdownSection } from '../../src/render/markdown.ts';
import { terminalSection } from '../../src/render/terminal.ts';
import { createScreen } from '../../src/report/terminal/screen.ts';

const terminal = (section: Section, columns = 80) =>
  terminalSection(section, createScreen({ colour: false, columns }, 'en'));

const rates: Section = {
  heading: 'Rates',
  mark: 'estimate',
  table: {
    header: ['Model', 'Acted on'],
    rows: [
      ['compatible:large', { text: '64%', range: '60–68%', note: '381 of 595' }],
      ['small', { text: '9%', range: '5–14%', note: '1 of 11', detail: 'on a page only' }],
    ],
  },
};

test('in the terminal, figures line up, and notes move below them when the screen is narrow', () => {
  expect(terminal(rates)).toEqual([
    'Rates (estimate)',
    '  Model                            Acted on',
    '  compatible:large  64% 60–68% (381 of 595)',
    '  small              9% 5–14% (1 of 11)',
  ]);
  expect(terminal(rates, 40).slice(2)).toEqual([
    '  compatible:large  64% 60–68%',
    '                    381 of 595',
    '  small               9% 5–14%',
    '                       1 of 11',
  ]);
});

test('Markdown and HTML show the same cell', async () => {
  expect(markdownSection(rates)).toContain('| --- | ---: |\n| compatible:large | 64% 60–68% (381 of 595) |');
  const text = String(await sectionCard(rates)).replace(/(<[^>]+>|\s)+/g, ' ');
  expect(text).toContain('Rates estimate Model Acted on compatible:large 64% 60–68% 381 of 595');
  expect(text).toContain('1 of 11 ; on a page only');
});

test('every string of a section stays text in every writer', async () => {
  const text = 'a|b <img src=x> ![i](http://x.test/i) \x1b[2J ##vso[task]\n::error::x';
  const cell = { text, range: text, note: text, detail: text, url: 'javascript:void(0)' };
  const section: Section = {
    heading: text,
    lead: text,
    table: { header: [text, text, text], rows: [[cell, cell, text]] },
    items: [{ label: text, text }],
    notes: [text],
  };
  const pages = [new MarkdownIt({ html: true }).render(markdownSection(section)), String(await sectionCard(section))];
  for (const page of pages) {
    expect(page).not.toMatch(/<img|javascript:/);
    expect(page.match(/<td/g)).toHaveLength(3);
  }
  for (const columns of [30, 80, 500]) {
    const printed = terminal(section, columns).join('\n');
    expect(printed).not.toContain('\x1b');
    expect(printed).not.toMatch(/##vso\[|::error::/);
  }
});
