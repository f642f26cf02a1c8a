import { expect, test } from 'vitest';
import { readIntent, revertsLanding } from '../../src/git/commit-intent.ts';

const commit = (message: string) => ({ message, parents: ['parent'] });
const intent = (message: string, merged: string[] = []) => readIntent(commit(message), merged.map(commit));

test.each([
  ['Fix the total of an empty cart', 'fix'],
  ['SHOP-12: fixed rounding', 'fix'],
  ['fix(cart)!: round once', 'fix'],
  ['Hotfix for the checkout', 'fix'],
  ['Исправлена ошибка округления', 'fix'],
  ['合計の不具合を修正', 'fix'],
  ['Add a prefix to fixtures', null],
  ['Use a fixed-width font', null],
  ['Add debug output', null],
  ['feat: show how to fix an order', null],
  ['Fix a typo', null],
  ['fix(lint): unused names', null],
  ['Add refunds\n\nFixes #12', null],
  ['Roll back the new cache', 'revert'],
  ['Merge pull request #4 from dev/work\n\nFix the total', 'fix'],
  ['Merge pull request #4 from dev/bugfix/total\n\nRound once', 'fix'],
  ['Merge pull request #4 from fix/work\n\nRound once', null],
  ["Merge branch 'work' into 'main'\n\nFix the total\n\nSee merge request shop/web!4", 'fix'],
  ["Merge pull request 'Fix the total' (#4) from work into main", 'fix'],
  ['Merged PR 4: Fix the total', 'fix'],
  ['Merged in work (pull request #4)\n\nFix the total\n\nApproved-by: Dev', 'fix'],
  ['Pull request #4: Fix the total\n\nMerge in SHOP/web from work to main', 'fix'],
  ["Merge branch 'hotfix-total'", 'fix'],
  ['Revert "Fix the total"\n\nThis reverts commit 1234567.', null],
  ['Revert "Revert "Fix the total""', null],
  ['fix(cart): revert PR #7 (#9)', null],
  ['Reapply "Fix the total"', null],
])('%j is: %s', (message, kind) => {
  expect(intent(message).kind).toBe(kind);
});

test('merged commits speak only for a merge with no title, and only together', () => {
  expect(intent("Merge branch 'work'", ['Fix the total', 'Fix the tax']).kind).toBe('fix');
  expect(intent("Merge branch 'work'", ['Fix the total', 'Add refunds']).kind).toBe(null);
  expect(intent('Merged PR 4: Add refunds', ['Fix the total']).kind).toBe(null);
});

test.each([
  ['Revert "Other words"\n\nThis reverts commit abcdef1.', true],
  ['Revert "Add refunds"\n\nThis reverts commit 1234567.', false],
  ['Revert "Add refunds (#7)" (#9)', true],
  ['Take it out (#9)\n\nReverts shop/web#7', true],
  ['Revert "Add refunds" (#9)\n\nReverts shop/web#70', false],
  ["Merge branch 'revert-1' into 'main'\n\nRevert \"Merge branch 'x'\"\n\nThis reverts merge request !7", true],
  ['Merge pull request \'Revert "Add refunds"\' (#9) from undo into main', true],
  ['fix(cart): revert PR #7 (#9)', true],
  ['Add a note\n\nWe may have to revert #7.', false],
  ['Add refunds again, as in #7', false],
  ['Revert "Revert "Add refunds""', false],
])('%j reverts the pull request: %s', (message, expected) => {
  const landing = { ids: [`abcdef1${'0'.repeat(33)}`], change: { number: 7, title: 'Add refunds' } };
  expect(revertsLanding(intent(message), landing)).toBe(expected);
});
