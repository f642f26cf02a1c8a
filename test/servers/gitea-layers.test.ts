import { expect, test } from 'vitest';
import { openCompany } from '../scenarios/layers/harness.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';

test("on a real Gitea, a shared file is read from another project's default branch", async () => {
  const company = {
    operator: 'projects: [{ match: PROJECT, allowExtends: POLICY, quoteShared: true }]',
    policy: { 'teams/web.yml': 'neverSend: [keys/]\nguidelines: [web.md]', 'teams/web.md': 'Shared style.\n' },
    before: {
      '.secondlook.yml': 'extends: POLICY:teams/web.yml',
      'a/.secondlook.yml': 'instructions: [Folder words.]',
    },
    after: { 'a/a.js': 'export const a = 1;\n', 'keys/k.js': 'export const closed = 1;\n' },
  };
  const { code, prompts } = await (await openCompany(company, startGitea)).review();
  const sent = ['Shared style.', 'Folder words.', 'closed = 1'].map((text) => prompts.includes(text));
  expect([code, sent]).toEqual([0, [true, true, false]]);
});
