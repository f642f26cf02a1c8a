import { onTestFinished, test } from 'vitest';
import { learnFromAnOwner } from '../learn/company.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';

test("an owner's lessons are learnt with no clone, and the shared one is proposed for the company", async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  await learnFromAnOwner(gitea, gitea.readOnlyEnv);
});
