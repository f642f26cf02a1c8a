import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { TOKEN } from '../service/harness.ts';
import { cleanEnvironment } from '../support/scratch.ts';

export const DESKTOP = { viewport: { width: 1200, height: 636 }, colorScheme: 'light' } as const;
export const PHONE = { viewport: { width: 360, height: 740 }, colorScheme: 'dark', isMobile: true } as const;

/** Would add an element and change the title if it were taken for HTML, and is too long for a phone. */
export const MARKUP = `"></title></svg><img src=x class=injected><script>document.title='ran'</script>${'W'.repeat(60)}`;

/** One Chromium for the file. */
export function useChromium(): () => Browser {
  let browser: Browser;
  beforeAll(async () => {
    const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    browser = await chromium.launch({ executablePath, env: cleanEnvironment() });
  });
  afterAll(() => browser?.close());
  return () => browser;
}

/** Opens our own pages. A test fails if its page logs an error or asks for anything but a page of its host. */
export function useBrowser() {
  const browser = useChromium();
  return async (url: string, device: BrowserContextOptions = DESKTOP): Promise<Page> => {
    const page = await browser().newPage(device);
    const problems: string[] = [];
    page.on('console', (message) => {
      // The sign-in page is served with this status.
      if (message.type() === 'error' && !message.text().includes('status of 401')) problems.push(message.text());
    });
    page.on('request', (request) => {
      const isOurs = request.isNavigationRequest() && new URL(request.url()).hostname === new URL(url).hostname;
      if (!isOurs) problems.push(`Asked for ${request.url()}`);
    });
    onTestFinished(async () => {
      await page.close();
      expect(problems).toEqual([]);
    });
    await page.goto(url);
    return page;
  };
}

export async function signInAt(page: Page) {
  await page.getByLabel('Dashboard token').fill(TOKEN);
  await page.getByRole('button', { name: 'Sign in' }).click();
  await page.locator('nav').waitFor();
  return page;
}

/** No table or tile has to be scrolled sideways, which would cut its figures. */
export async function expectNothingCut(page: Page) {
  const cut = await page
    .locator('.scroll:visible, .tile:visible')
    .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent));
  expect(cut).toEqual([]);
}

export async function expectToFit(page: Page) {
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(page.viewportSize().width);
}

export async function expectMarkupAsText(page: Page) {
  expect(await page.locator('body').textContent()).toContain(MARKUP.slice(0, 60));
  expect(await page.locator('.injected, script, a[href^="javascript"]').count()).toBe(0);
  await expectToFit(page);
}

export async function isDark(page: Page) {
  const colour = await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme);
  return colour === 'dark';
}

/** The label, the value and the note of the first tile with this label. */
export async function tileText(page: Page, label: string) {
  const tile = page.locator('.tile', { has: page.locator('dt', { hasText: label }) }).first();
  return (await tile.innerText()).replace(/\s+/g, ' ').trim();
}

/**
 * Only when TEST_SCREENSHOTS names a folder. `dashboard` and `statistics` are the pictures in docs/images. `downTo` is
 * the last element to show.
 */
export async function screenshot(page: Page, name: string, downTo?: string) {
  const folder = process.env.TEST_SCREENSHOTS;
  if (!folder) return;
  const last = downTo ? await page.locator(downTo).boundingBox() : undefined;
  const clip = last && { x: 0, y: 0, width: page.viewportSize().width, height: last.y + last.height + 14 };
  await page.screenshot({ path: join(folder, `${name}.png`), fullPage: true, clip });
}
