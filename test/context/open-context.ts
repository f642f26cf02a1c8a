import { createCodeContext } from '../../src/context/code-context.ts';
import { openLocalChange } from '../../src/git/local-change.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { testScope, testSettings } from '../support/scratch.ts';

export const TOKEN = `ghp_${'aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6'}`;
export const OTHER_TOKEN = `ghp_${'Zy8xW7vU6tS5rQ4pO3nM2lK1jI0hG9fE8dC7'}`;

export const numbered = (count, line = (n) => `step(${n});`) =>
  Array.from({ length: count }, (_, index) => `${line(index + 1)}\n`).join('');

/** A real change; `context(settings)` gives a fresh context on it. Close it when done. */
export async function openChange(before, after, prepare = (_repository) => {}) {
  const repository = repositoryWithChange(before, after);
  prepare(repository);
  const selection = { kind: 'range', base: 'main', head: 'feature' } as const;
  const source = await openLocalChange(selection, repository.path, testSettings(), testScope());
  return {
    source,
    close: () => source.close(),
    context: (settings = {}, links = []) => contextOn(source, settings, links),
  };
}

export function contextOn(source, settings = {}, links = []) {
  const context = createCodeContext(source, testSettings(settings), createMasker({}), links, testScope().signal);
  const viewOf = (path) => context.view(source.change.files.find((file) => file.path === path));
  return {
    ...context,
    viewOf,
    excerptsOf: async (path, maxTokens = 100_000) => context.excerpts(await viewOf(path), maxTokens),
    shown: async (path) => unwrap((await context.excerpts(await viewOf(path), 100_000))[0].text),
    relatedTo: async (path, maxTokens = 4000) => context.related([await viewOf(path)], maxTokens),
    ask: async (...lookups) => unwrap(await context.lookUp(lookups, 20_000)),
  };
}

export function unwrap(text) {
  return /^<(data-\w+) is="[^"]+">\n(?<inner>.*)\n<\/\1>$/s.exec(text).groups.inner;
}

/** The same change, with a record of the searches and reads that reach git. */
export function recorded(source) {
  const calls = { search: [], read: [] };
  const { head } = source;
  const search = (query) => calls.search.push(query) && head.search(query);
  const read = (paths) => calls.read.push(paths) && head.read(paths);
  return { calls, source: withParts(source, { head: { paths: () => head.paths(), search, read } }) };
}

export function withParts(source, parts) {
  const { change, head, rules } = source;
  return {
    change,
    head,
    rules,
    attributes: (paths) => source.attributes(paths),
    roots: () => source.roots(),
    ...parts,
  };
}
