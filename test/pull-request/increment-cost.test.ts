import { expect, test } from 'vitest';
import { useGitLab } from './gitlab-scenes.ts';
import { lines } from './scene.ts';

const gitlab = useGitLab();

test('on 1,500 lines, a push of 10 costs under a tenth of the tokens, fixed instructions aside', async () => {
  const module = (name: string, edited = 0) =>
    lines(
      Array.from({ length: 30 }, (_, index) => [
        `export function ${name}Step${index}(order, options) {`,
        `  const weight = order.items.length * ${index} + options.${name}Offset;`,
        `  const limit = Math.min(weight, options.limit ?? ${index < edited ? 200 : 100});`,
        `  return { ...order, weight: ${index < edited ? 'limit + 1' : 'limit'} };`,
        '}',
      ]).flat(),
    );
  const scene = await gitlab.open({
    after: Object.fromEntries([...'abcdefghij'].map((name) => [`src/${name}.js`, module(name)])),
  });
  const first = await scene.run();
  await scene.push({ 'src/c.js': module('c', 5) });
  const second = await scene.run();

  const [{ prompt }] = first.calls;
  const fixed = (prompt.indexOf('## The change') + prompt.length - prompt.indexOf('## Your task')) / 4;
  const variable = ({ usage }) => usage.inputTokens + usage.outputTokens - usage.calls * fixed;
  expect(fixed).toBeGreaterThan(0);
  expect(second.calls[0].prompt).toContain('weight: limit + 1');
  expect(variable(second)).toBeLessThan(variable(first) / 10);
});
