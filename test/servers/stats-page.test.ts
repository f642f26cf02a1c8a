import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { statsPage } from '../../src/stats/formats/html-page.ts';
import type { StatsReport } from '../../src/stats/report.ts';
import { madeUpHistory, record, reportOf, thread, usage } from '../stats/made-up-history.ts';
import { scratchFolder } from '../support/scratch.ts';
import {
  DESKTOP,
  expectMarkupAsText,
  expectNothingCut,
  expectToFit,
  isDark,
  MARKUP,
  PHONE,
  screenshot,
  useBrowser,
} from './browser.ts';

const open = useBrowser();
/** A4 less the page's margins, in CSS pixels. */
const PAPER = { viewport: { width: 700, height: 1000 }, colorScheme: 'dark' } as const;

async function saved(report: StatsReport) {
  const path = join(scratchFolder(), 'statistics.html');
  writeFileSync(path, await statsPage(report));
  return pathToFileURL(path).href;
}

test.each([
  ['desktop', DESKTOP],
  ['phone', PHONE],
])('on a %s, the file draws its charts, fits and takes the colour scheme', async (name, device) => {
  const page = await open(await saved(reportOf(madeUpHistory())), device);
  expect(await page.getByRole('img').count()).toBe(6);
  const line = await page.locator('polyline.good').first().boundingBox();
  expect(line.width).toBeGreaterThan(200);
  expect(await isDark(page)).toBe(device === PHONE);
  await screenshot(page, `statistics-${name}`);
  if (device === DESKTOP) await screenshot(page, 'statistics', '.tabs');

  const firstProject = () => page.locator('.tabs tbody tr:visible').first().innerText();
  await page.getByRole('radio', { name: 'Cost' }).check();
  expect(await firstProject()).toContain('1. acme/shop');
  expect(await page.locator('.tabs .card:visible').allInnerTexts()).toEqual([
    expect.stringContaining('Ranked by cost'),
  ]);
  await expectNothingCut(page);

  await page.getByText('All figures of acme/shop').click();
  expect(await page.getByRole('img').count()).toBe(12);
  await expectToFit(page);
});

test('prints light, with no table cut off and no folded project', async () => {
  const page = await open(await saved(reportOf(madeUpHistory())), PAPER);
  await page.emulateMedia({ media: 'print' });
  expect(await isDark(page)).toBe(false);
  expect(await page.getByText('All figures of acme/shop').isVisible()).toBe(false);
  const cutOff = await page
    .locator('.card:visible')
    .evaluateAll((cards) =>
      cards.filter((card) => card.scrollWidth > card.clientWidth).map((card) => card.textContent),
    );
  expect(cutOff).toEqual([]);
  await expectToFit(page);
});

test('what others wrote stays text', async () => {
  const url = 'javascript:void(0)';
  const place = { path: MARKUP, line: 1, url };
  const defect = { kind: 'fix', commit: MARKUP, subject: MARKUP, committedAt: '2026-01-01', place } as const;
  const hostile = record({
    ...{ project: MARKUP, title: MARKUP, url, state: 'merged', usage: { [MARKUP]: usage(1) } },
    threads: [thread({ sources: [MARKUP] })],
    afterMerge: { isWindowOver: true, defects: [{ ...defect, flagged: { id: 'f1', url, fate: 'open' } }] },
  });
  const report = reportOf([hostile, record()], 30, {
    problems: [{ kind: 'project', project: MARKUP, number: null, message: MARKUP, isFailure: true }],
    classification: { model: MARKUP, usage: { ...usage(1), byModel: {} } },
  });
  await expectMarkupAsText(await open(await saved(report), PHONE));
});
