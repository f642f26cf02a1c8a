import { expect, test } from 'vitest';
import { eventually, spawnService } from '../../service/harness.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { openCompany } from './harness.ts';

test("the service applies a project's entry and its shared file, and sees an edit of that without a restart", async () => {
  const { config, env, model, pr, policy, push, comments } = await openCompany({
    operator: 'projects: [{ match: PROJECT, allowExtends: POLICY, instructions: [Entry words.] }]',
    policy: { '.secondlook.yml': 'instructions: [First words.]\nneverSend: [keys/]' },
    before: { '.secondlook.yml': 'extends: POLICY' },
    after: { 'a.js': 'export const a = 1;\n', 'keys/k.js': 'export const closed = 1;\n' },
  });
  const prompts = () => model.calls.map(({ prompt }) => prompt).join('\n');
  const service = await spawnService(['--config', config, '--data-dir', scratchFolder(), '--debounce', '0'], env);
  await service.deliver(pr);
  await eventually(async () => expect(await comments('summary')).toHaveLength(1));
  expect(prompts()).toMatch(/Entry words\..*First words\./s);

  policy.clone.commit({ '.secondlook.yml': 'instructions: [Second words.]\nneverSend: [keys/]' });
  await policy.push('main');
  await push({ 'b.js': 'export const b = 1;\n' });
  await service.deliver(pr);
  await eventually(() => expect(prompts()).toContain('Second words.'));
  expect(prompts()).not.toContain('closed = 1');
}, 240_000);
