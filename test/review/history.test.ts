import { expect, test } from 'vitest';
import { TestRepository } from '../support/repository.ts';
import { proposal } from '../support/scripted-model.ts';
import { finds, reviewer } from './harness.ts';

const run = await reviewer();
const GUARD = "  if (sum < 0) throw new Error('negative total');\n";
const cart = (guard) => ({ 'cart.js': `export function pay(sum) {\n${guard}  return charge(sum);\n}\n` });

const repository = new TestRepository(cart(''));
repository.commit(cart(GUARD), 'Fix refunds by coupon\n\nA coupon above the total paid the customer.');
repository.git('checkout', '--quiet', '-b', 'feature');
repository.commit(cart(''), 'Tidy up');

test('the finder and the verifier are told of the fix that a change undoes', async () => {
  const { prompts } = await run(repository, {
    find: finds(proposal({ path: 'cart.js', side: 'old', quote: GUARD.trim() })),
  });
  for (const task of ['find', 'verify']) {
    expect(prompts(task)[0]).toMatch(/## What the change may undo.*A coupon above the total paid the customer/s);
  }
});

test('a model that asks for history gets it', async () => {
  const lookups = [{ kind: 'history', path: 'cart.js', startLine: 1, endLine: 2 }];
  const find = ({ prompt }) => ({ summary: '', findings: [], lookups: prompt.includes('## history') ? [] : lookups });
  const { prompts } = await run(repository, { find });
  expect(prompts('find')[1]).toMatch(/## history "cart.js" lines 1-2\ncommit .*: Fix refunds by coupon\n/);
});
