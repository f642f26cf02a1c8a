import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { applySuggestions } from '../../src/app/apply-suggestions.ts';
import { shownLines } from '../../src/context/source-file.ts';
import { LEFT_OUT_LINE } from '../../src/core/blobs.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { openChange, TOKEN } from '../context/open-context.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { finds, reviewer } from './harness.ts';

const run = await reviewer();

const asList = (source: string) => source.split(/(?<=\n)/);

/** Every output and attachment says `UNSENT`, also under keys that a cell has too. */
function notebook(sources: string[], { indent = 1, spell = asList, plot = 'UNSENT', run = 1 } = {}) {
  const outputs = [
    { name: 'stdout', output_type: 'stream', text: [`UNSENT ${run}\n`, 'UNSENT\n'] },
    {
      data: {
        'application/json': { cells: [{ source: ['UNSENT\n'] }], names: Array(9).fill('UNSENT') },
        'image/png': plot,
      },
      output_type: 'display_data',
    },
  ];
  const cells = [
    {
      attachments: { source: { 'image/png': 'UNSENT' } },
      cell_type: 'markdown',
      metadata: {},
      source: spell('# Prices'),
    },
    ...sources.map((source) => ({
      cell_type: 'code',
      execution_count: run,
      metadata: {},
      outputs,
      source: spell(source),
    })),
  ];
  return `${JSON.stringify({ cells, metadata: { widgets: { state: 'UNSENT' } }, nbformat: 4 }, null, indent)}\n`;
}

const BEFORE = ['import csv', 'def mean(rows):\n    name = "é"\n    return sum(rows) / len(rows)'];
const AFTER = ['import csv', 'def mean(rows):\n    name = "é"\n    return sum(rows) / rows["n"]'];
const QUOTE = '    return sum(rows) / rows["n"]';
const FIX = '    if not rows:\n        return 0\n    return sum(rows) / len(rows)';
const LAYOUTS = {
  'jupyter.ipynb': {},
  'colab.ipynb': { indent: 2 },
  'strings.ipynb': { spell: (source) => source },
  'one-line.ipynb': { indent: 0, spell: (source) => source },
};
const inEachLayout = (sources, options = {}) =>
  Object.fromEntries(
    Object.entries(LAYOUTS).map(([path, layout]) => [path, notebook(sources, { ...layout, ...options })]),
  );

test('cells are read as code, findings land on their lines, and fixes keep the JSON and the outputs', async () => {
  const after = inEachLayout(AFTER, { run: 2 });
  const repository = repositoryWithChange(
    {
      ...inEachLayout(BEFORE),
      'rerun.ipynb': notebook(BEFORE),
      'gone.ipynb': notebook(['print("bye")'], { indent: 4 }),
    },
    {
      ...after,
      'rerun.ipynb': notebook(BEFORE, { run: 2 }),
      'gone.ipynb': null,
      'plots.ipynb': notebook(['draw(prices)'], { plot: 'UNSENT'.repeat(200_000) }),
    },
  );
  const proposals = Object.keys(LAYOUTS).map((path) => proposal({ path, quote: QUOTE, suggestion: FIX }));
  const { report, calls, prompts } = await run(repository, { find: finds(...proposals) });

  expect(calls.map(({ prompt }) => prompt).join() + JSON.stringify(report)).not.toContain('UNSENT');
  expect(prompts('find')).toHaveLength(1);
  expect(prompts('find')[0]).toMatch(/ {2}# %% \[markdown\]\n[\s\S]*\n\d+ \+ {4}return sum\(rows\) \/ rows\["n"\]\n/);
  expect(prompts('find')[0]).toMatch(/-print\("bye"\)\n[\s\S]*\+draw\(prices\)\n/);
  expect(report.outcome).toBe('complete');
  expect(report.files.filter(({ status }) => status !== 'reviewed')).toEqual([
    { path: 'rerun.ipynb', status: 'skipped', reason: 'no-text-change' },
  ]);
  expect(report.findings).toHaveLength(4);
  for (const { path, startLine, endLine } of report.findings) {
    const line = after[path].split('\n').findIndex((text) => text.includes('rows[')) + 1;
    expect([startLine, endLine]).toEqual([line, line]);
  }

  // A line that holds outputs too cannot be replaced.
  const fixable = report.findings.filter(({ suggestion }) => suggestion !== null);
  expect(fixable.map(({ path }) => path).sort()).toEqual(['colab.ipynb', 'jupyter.ipynb', 'strings.ipynb']);
  await applySuggestions(fixable, repository.path, { confirm: async () => true, encodingOf: () => 'utf-8' });
  const fixed = inEachLayout([AFTER[0], AFTER[1].replace(QUOTE, FIX)], { run: 2 });
  for (const { path } of fixable) expect(readFileSync(join(repository.path, path), 'utf8')).toBe(fixed[path]);
});

test('a secret in a cell is masked and named, one in an output is named, and a fix that breaks the cell is dropped', async () => {
  const password = ['Xk93', 'mQ7v', 'Lp20'].join('');
  const repository = repositoryWithChange(
    { 'a.ipynb': notebook(BEFORE) },
    { 'a.ipynb': notebook([`db_password = "${password}"`, AFTER[1]], { plot: TOKEN }) },
  );
  const broken = proposal({ path: 'a.ipynb', quote: QUOTE, suggestion: '    return sum(rows / len(rows)' });
  const { report, calls } = await run(repository, { find: finds(broken) });

  const everything = calls.map(({ prompt }) => prompt).join() + JSON.stringify(report);
  for (const hidden of [password, TOKEN, 'UNSENT']) expect(everything).not.toContain(hidden);
  expect(report.findings.map(({ sources, quote, suggestion }) => [sources[0], quote, suggestion]).sort()).toEqual([
    ['check:secrets', expect.stringMatching(/^ {4}"db_password = \\"\[masked-secret-\d\]\\""$/), null],
    ['check:secrets', '', null],
    ['compatible:scripted', `    ${JSON.stringify(QUOTE)}`, null],
  ]);
});

test('look-ups and the lines that follow-ups use hold no output', async () => {
  const change = await openChange(
    { 'a.ipynb': notebook(BEFORE), 'b.ipynb': notebook(BEFORE) },
    { 'a.ipynb': notebook(AFTER, { run: 2 }) },
  );
  const context = change.context();
  const answer = await context.ask(
    { kind: 'read', path: 'a.ipynb' },
    { kind: 'read', path: 'b.ipynb' },
    { kind: 'search', query: 'NSENT' },
    { kind: 'search', query: 'len(rows)' },
  );
  expect(answer).toContain('No matches');
  expect(answer).toMatch(/b\.ipynb\n\d+ {6}return sum\(rows\) \/ len\(rows\)$/);
  const { file, oldLines, newLines } = await context.viewOf('a.ipynb');
  expect(JSON.stringify([answer, file.hunks, oldLines, newLines, await context.lines('b.ipynb')])).not.toContain(
    'UNSENT',
  );
  await change.close();
});

describe.each([1, 2, 4, '\t'])('a part of a notebook indented by %j, as a patch shows it', (indent) => {
  const lines = notebook(AFTER, { indent }).split('\n');
  const codeIn = async (part: string[]) =>
    (await shownLines('a.ipynb', part.join('\n'), createMasker({}))).code.filter((line) => line !== LEFT_OUT_LINE);

  test('never shows an output, and always the code', async () => {
    for (let start = 0; start < lines.length; start++) {
      const part = lines.slice(start, start + 7);
      const code = await codeIn(part);
      expect(code.join()).not.toContain('UNSENT');
      if (part[3]?.includes('rows[')) expect(code).toContain(QUOTE);
    }
  });
});

test('a notebook that a merge has broken still shows its cells and no output', async () => {
  const text = notebook(AFTER).replace('   "execution_count"', '<<<<<<< HEAD\n$&');
  const { code } = await shownLines('a.ipynb', text, createMasker({}));
  expect(code).toContain(QUOTE);
  expect(code.join()).not.toContain('UNSENT');
});

test('a notebook is known under any name, and only one with outputs or blobs gets the notice', async () => {
  const plain = (source) =>
    JSON.stringify({ cells: [{ cell_type: 'code', metadata: {}, outputs: [], source }], nbformat: 4 }, null, 1);
  const weights = (last) => `w = [${'0.25, '.repeat(3000)}${last}, ${'0.5, '.repeat(3000)}]`;
  const repository = repositoryWithChange(
    { 'weights.ipynb': plain([weights('0.125')]) },
    {
      'a.ipynb.orig': notebook(['READ(1)']).replace('   "execution_count"', '<<<<<<< HEAD\n$&'),
      'saved.json': notebook(['READ(2)']),
      draft: notebook(['READ(3)'], { indent: 0 }),
      'plain.ipynb': plain(['READ(4)']),
      'grid.json': '{ "cells": [{ "cell_type": "READ(5)" }] }\n',
      'weights.ipynb': plain([weights('125.0')]),
    },
  );
  const { report, prompts } = await run(repository, {});
  const sent = prompts('find').join();
  expect(sent.match(/READ\(\d\)/g)).toHaveLength(5);
  expect(sent).toContain('0.25, 125.0, 0.5');
  expect(sent).not.toContain('UNSENT');
  const named = report.notices.filter(({ kind }) => kind === 'blobs-left-out').map(({ detail }) => detail);
  expect(named.sort()).toEqual(['a.ipynb.orig', 'draft', 'saved.json', 'weights.ipynb']);
});

describe.each([1, 4])('a part of a format 3 notebook indented by %i', (indent) => {
  const cell = {
    cell_type: 'code',
    collapsed: false,
    input: Array.from({ length: 12 }, (_, index) => `step(${index})\n`),
    language: 'python',
    outputs: [{ output_type: 'stream', stream: 'stdout', text: Array(3).fill('UNSENT\n') }],
    prompt_number: 1,
  };
  const lines = JSON.stringify({ nbformat: 3, worksheets: [{ cells: [cell] }] }, null, indent).split('\n');
  const around = (code: string) => {
    const at = lines.findIndex((line) => line.includes(code));
    return lines.slice(at - 3, at + 4);
  };

  test.each([0, 11])('shows line %i of a cell, and no output', async (index) => {
    const part = [...around(`step(${index})`), ...around('UNSENT')];
    const { code } = await shownLines('a.ipynb', part.join('\n'), createMasker({}));
    expect(code).toContain(`step(${index})`);
    expect(code.join()).not.toContain('UNSENT');
  });

  test('fails where the hunk could as well be printed text', async () => {
    const hunk = around('step(6)').map((line, index) => (index === 3 ? `+${line}` : ` ${line}`));
    const patch = ['--- a/a.ipynb', '+++ b/a.ipynb', '@@ -12,6 +12,7 @@', ...hunk, ''].join('\n');
    const { report, calls } = await run(repositoryWithChange({ a: '' }, { b: '' }), {}, { patch });
    expect(report.files).toEqual([{ path: 'a.ipynb', status: 'failed', reason: 'unreadable' }]);
    expect(calls).toEqual([]);
  });
});

describe("the verifier's own suggestion", () => {
  const repository = repositoryWithChange(
    { 'sum.ipynb': notebook(['total = a + 1\nprint(total)']) },
    { 'sum.ipynb': notebook(['total = a - 1\nprint(total)']) },
  );
  const asJson = '    "total = a + 2\\n",';

  test.each([
    ['is spelt as JSON, with no quote of its own', { suggestion: 'total = a + 2' }, asJson],
    ['is dropped if it is JSON already', { suggestion: asJson }, null],
    ['is dropped if it is JSON beside a quote of the code', { quote: 'total = a - 1', suggestion: asJson }, null],
  ])('%s', async (_, fields, suggestion) => {
    const find = finds(proposal({ path: 'sum.ipynb', quote: 'total = a - 1' }));
    const { report } = await run(repository, { find, verify: () => confirmAll(fields) });
    expect(report.findings).toMatchObject([{ suggestion }]);
  });
});
