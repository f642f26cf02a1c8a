import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { readTemplate } from '../../src/ci/setup/recipes.ts';

/** The part of Actions' expressions that the templates use is JavaScript, but for a missing property being null. */
function starts(template: string, event: object): boolean {
  const condition = parse(readTemplate(template)).jobs.secondlook.if.replaceAll('.', '?.');
  const evaluate = new Function('github', 'contains', 'fromJSON', `return Boolean(${condition})`);
  return evaluate({ event }, (list, item) => list.includes(item), JSON.parse);
}

const issue = { pull_request: {} };
const comment = (author_association: string, type = 'User') => ({ author_association, user: { type } });

test.each([
  ['a pull request', { pull_request: {} }, true],
  ["a member's comment", { issue, comment: comment('MEMBER') }, true],
  ["a collaborator's reply", { pull_request: {}, comment: comment('COLLABORATOR') }, true],
  ['a comment in a private repository', { issue, comment: comment('NONE'), repository: { private: true } }, true],
  ["what may be a hidden member's comment", { issue, comment: comment('CONTRIBUTOR'), organization: {} }, true],
  ["a contributor's comment", { issue, comment: comment('CONTRIBUTOR') }, false],
  ["a stranger's comment", { issue, comment: comment('NONE'), organization: {} }, false],
  ["a newcomer's reply", { pull_request: {}, comment: comment('FIRST_TIME_CONTRIBUTOR') }, false],
  ["a bot's comment", { issue, comment: comment('MEMBER', 'Bot') }, false],
  ['a comment on an issue', { issue: {}, comment: comment('OWNER') }, false],
])("whether GitHub's job starts for %s", (_name, event, expected) => {
  expect(starts('github.yml', event)).toBe(expected);
});

test.each([
  ['a pull request', { pull_request: {}, repository: { permissions: { push: false } } }, true],
  ["a member's comment", { issue, comment: {}, repository: { permissions: { push: true } } }, true],
  ["a stranger's comment", { issue, comment: {}, repository: { permissions: { push: false } } }, false],
])("whether Gitea's job starts for %s", (_name, event, expected) => {
  expect(starts('gitea.yml', event)).toBe(expected);
});
