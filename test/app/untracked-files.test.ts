import { expect, onTestFinished, test } from 'vitest';
import { runReview } from '../../src/app/run-review.ts';
import { readLayers } from '../../src/config/load.ts';
import { TestRepository } from '../support/repository.ts';
import { cleanEnvironment, testScope } from '../support/scratch.ts';
import { startScriptedModel } from '../support/scripted-model.ts';

test('each untracked file is named before a model gets it, and none that it does not get', async () => {
  const repository = new TestRepository({ 'a.js': 'one\n', '.secondlook.yml': 'ignore: [draft.md]\n' });
  repository.write({ 'a.js': 'two\n', 'notes.txt': 'my notes\n', 'draft.md': 'my draft\n', 'logo.png': '\0\x01\0' });
  const model = await startScriptedModel();
  onTestFinished(() => model.close());
  const scope = testScope({ env: cleanEnvironment(model.env), cwd: repository.path });
  const said = () => scope.events.flatMap(({ text }) => /does not track: (.*)/.exec(text)?.[1] ?? []);
  const seen = [];
  model.script.find = ({ prompt }) => {
    seen.push({ said: said(), sent: ['my notes', 'my draft'].filter((text) => prompt.includes(text)) });
    return { summary: '', findings: [], lookups: seen.length === 1 ? [{ kind: 'read', path: 'draft.md' }] : [] };
  };

  const { report } = await runReview({}, await readLayers({}, scope), scope);
  expect(seen).toEqual([
    { said: ['notes.txt'], sent: ['my notes'] },
    { said: ['notes.txt', 'draft.md'], sent: ['my notes', 'my draft'] },
  ]);
  expect(report.notices).toEqual(['draft.md', 'notes.txt'].map((detail) => ({ kind: 'untracked-files', detail })));

  const unsent = await runReview({}, await readLayers({ model: ['none'] }, scope), scope);
  expect(unsent.report).toMatchObject({ outcome: 'checks-only', notices: [] });
});
