import { expect, test } from 'vitest';
import { lessonsIn } from '../../src/context/rules/named-documents.ts';
import { originOf, ruleAround } from '../../src/context/rules/rule-origin.ts';

const TEXT = `# Errors
Never swallow an error
that a caller could handle.
Log once.

1. Wrap errors.
   Name the step.
   - Except in tests.

| Kind | Rule |
| SQL | No stars |
`;

test.each([
  [1, 'Errors'],
  [2, 'Never swallow an error\nthat a caller could handle.'],
  [3, 'Never swallow an error\nthat a caller could handle.'],
  [4, 'Log once.'],
  [7, 'Wrap errors.\n   Name the step.'],
  [8, 'Except in tests.'],
  [11, '| SQL | No stars |'],
])('line %i is part of the rule %j', (line, rule) => expect(ruleAround(TEXT, line)).toBe(rule));

test('a rule keeps its id when it is wrapped or emphasised, but not under another owner', () => {
  const { id } = originOf('company', 'Never log a token.');
  expect(originOf('company', '**Never** log\n  a token.').id).toBe(id);
  expect(originOf('repository', 'Never log a token.').id).not.toBe(id);
  expect(originOf('company', 'Never log a name.').id).not.toBe(id);
});

test("a folder's lessons hold beneath it alone", async () => {
  const [lesson] = await lessonsIn({
    name: 'pkg/l.md',
    owner: 'folder',
    folder: 'pkg/',
    text: '## `api/*.js`\n- Fine.',
  });
  expect(['pkg/api/a.js', 'api/a.js', 'pkg/a.js'].filter(lesson.appliesTo)).toEqual(['pkg/api/a.js']);
  expect(lesson.paths).toEqual(['pkg/api/*.js']);
});
