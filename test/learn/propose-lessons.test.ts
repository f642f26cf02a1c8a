import { expect, onTestFinished, test } from 'vitest';
import { createGateway } from '../../src/engines/gateway.ts';
import { openNetwork } from '../../src/http/network.ts';
import { proposeLessons } from '../../src/learn/propose-lessons.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { testScope, testSettings } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

test('many dismissals go in batches that know the lessons so far, and a failed one loses no other', async () => {
  const dismissals = ['a', 'b', 'c'].flatMap((folder) =>
    Array.from({ length: 25 }, (_, number) => ({ number, path: `${folder}/${number}.js`, material: `In ${folder}.` })),
  );
  const server = await startScriptedModel({
    other({ prompt }) {
      if (prompt.includes('In b.')) return { dismissals: [] };
      const lessons = ['Said before.', prompt.includes('In a.') ? 'Only here.' : null, 'Everywhere.'];
      const entry = (lesson) => ({ kind: lesson ? 'lasting' : 'one-off', lesson, paths: ['*.js'] });
      return { dismissals: Array.from({ length: 25 }, (_, index) => ({ id: index + 1, ...entry(lessons[index]) })) };
    },
  });
  const scope = testScope();
  const settings = testSettings({ model: ['compatible:scripted'], baseUrl: `${server.url}/v1` });
  const run = { ...scope, masker: createMasker(scope.env), network: await openNetwork(null, scope) };
  const gateway = await createGateway(run, settings, { cacheAnswers: false });
  onTestFinished(() => Promise.all([gateway.close(), server.close()]));

  const existing = [{ text: 'Said before!', paths: ['a/**'] }];
  const model = { gateway, model: gateway.finders[0], language: settings.language };
  const proposal = await proposeLessons(dismissals, existing, model, run);

  expect(proposal.lessons.map(({ text, paths }) => [text, paths])).toEqual([
    ['Everywhere.', ['*.js']],
    ['Only here.', ['a/1.js']],
    ['Said before.', ['c/0.js']],
  ]);
  expect(proposal.unread.map(({ material }) => material)).toEqual(Array(25).fill('In b.'));
  expect(proposal.failures).toEqual([expect.stringContaining('Dismissal 1 has no entry')]);
  expect(server.calls.at(-1).prompt).toContain('a/1.js: Only here.');
});
