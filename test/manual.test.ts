import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

const pages = [
  'README.md',
  ...readdirSync('docs', { recursive: true, encoding: 'utf8' })
    .filter((path) => path.endsWith('.md'))
    .map((path) => `docs/${path.replaceAll('\\', '/')}`),
];

const proseOf = (page: string) => readFileSync(page, 'utf8').replace(/^```[\s\S]*?^```/gm, '');

/** The anchors that GitHub and GitLab give a page's headings. */
function anchorsOf(page: string): string[] {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

const links = [...pages, 'CHANGELOG.md', 'bench/README.md'].flatMap((page) =>
  [
    ...proseOf(page)
      .replace(/`[^`\n]*`/g, '')
      .matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g),
  ].map(([, path, anchor]) => ({ page, target: path ? posix.join(posix.dirname(page), path) : page, anchor })),
);

test('every relative link leads to a file, and to a heading in it', () => {
  const broken = links.filter(
    ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README links to every page', () => {
  const linked = links.filter(({ page }) => page === 'README.md').map(({ target }) => target);
  expect(pages.filter((page) => !['README.md', ...linked].includes(page))).toEqual([]);
});

test('every test, script and module that a page names exists', () => {
  const named = pages.flatMap((page) =>
    [
      ...readFileSync(page, 'utf8').matchAll(
        /(?<=[` ])(?:src\/[\w-]+|test|bench|scripts)\/[\w./-]+\.(?:ts|mjs|sh|json)\b/g,
      ),
    ].map(([path]) => ({ page, path })),
  );
  expect(named).not.toEqual([]);
  expect(named.filter(({ path }) => !existsSync(path))).toEqual([]);
});
