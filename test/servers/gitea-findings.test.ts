import { expect, onTestFinished, test } from 'vitest';
import { connect } from '../scenarios/agents/mcp-client.ts';
import { cart, forgedReview, LAST, openCart, SHARE } from '../scenarios/agents/reviewed.ts';
import { runCli } from '../support/cli.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';

test("an author whose token only reads gets the bot's findings in their clone, and applies them", async () => {
  const gitea = await startGitea();
  onTestFinished(() => gitea.stop());
  const { run, clone, pr, head, history, file } = await openCart(gitea);
  await run();
  const ids = (await history()).findings.map(({ finding }) => finding.id);
  for (const body of forgedReview(head(), ids)) await pr.comment('outsider', body);
  const before = await pr.threads();
  // Only the token is set: the forge is told from the clone's remote.
  const env = { GITEA_TOKEN: await gitea.createToken('dev', ['read:repository', 'read:issue', 'read:user']) };
  const options = { cwd: clone.path, env };

  // Gitea's bot only reads, as a stranger does, so both are shown.
  const { code, stdout } = await runCli(['findings'], options);
  expect([code, ...stdout.split('Review by ').slice(1)]).toEqual([
    0,
    expect.stringMatching(/^bot .*not a member[\s\S]*2 findings/),
    expect.stringMatching(/^outsider .*not a member[\s\S]*Forged finding/),
  ]);
  expect(await (await connect(options)).call('findings')).toMatchObject({ status: 'findings', pullRequest: pr.url });

  expect((await runCli(['findings', '--fix', '--bot-accounts', 'bot'], options)).code).toBe(0);
  expect(file()).toBe(cart(LAST.suggestion, SHARE.suggestion));
  expect(await pr.threads()).toEqual(before);
});
