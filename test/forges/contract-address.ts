import { expect, test } from 'vitest';
import { UsageError } from '../../src/core/errors.ts';
import { commentObstacle } from '../../src/forges/forge.ts';
import { loadForge, locateProject, locatePullRequest } from '../../src/forges/registry.ts';
import type { Contract } from './contract.ts';
import { connect, forgeFor } from './contract-fixture.ts';

export function addressContract(c: Contract): void {
  const definition = () => loadForge(c.project.address.kind);
  const known = () => ({ kind: c.project.address.kind, baseUrl: c.host.env.SECONDLOOK_FORGE_URL });
  const tokenVariable = async () => (await definition()).tokenVariables.find((name) => name in c.host.env);

  test('a pull request is found by its URL, also with a tab, a query or a fragment', async () => {
    const { url, address } = c.shared.people;
    for (const typed of [url, `${url}/`, `${url}/commits?w=1#note_1`, (await definition()).pullRequestUrl(address)]) {
      expect(await locatePullRequest(typed, known())).toEqual(address);
    }
    await expect(locatePullRequest(c.project.url, known())).rejects.toThrow(UsageError);
  });

  test('a project is found by its web URL and by its clone URL', async () => {
    const remote = await c.shared.forge.gitRemote(await c.shared.forge.pullRequest());
    expect(await locateProject(c.project.url, known())).toEqual(c.project.address);
    const cloned = await locateProject(remote.url, known());
    expect(cloned.project.toLowerCase()).toBe(c.project.address.project.toLowerCase());
  });

  test('a missing token is a usage error that names the variable', async () => {
    const { tokenVariables, tokenHelp } = await definition();
    const error = await connect(c.project.address, {}).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(UsageError);
    expect(error.message).toContain(tokenVariables[0]);
    expect(tokenHelp).toMatch(/^.{20,}$/);
  });

  test('a wrong token is a usage error of one line that does not repeat the token', async () => {
    const variable = await tokenVariable();
    const forge = await forgeFor(c.shared.people, { ...c.host.env, [variable]: 'not-the-token' });
    for (const read of [() => forge.pullRequest(), () => forge.access()]) {
      const error = await read().catch((thrown) => thrown);
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toContain(variable);
      expect(error.message).not.toMatch(/\n|not-the-token/);
    }
    await expect(forge.conversation()).rejects.toThrow();
  });

  test('a token with a newline after it works', async () => {
    const variable = await tokenVariable();
    const forge = await forgeFor(c.shared.people, { ...c.host.env, [variable]: `${c.host.env[variable]}\n` });
    expect((await forge.pullRequest()).head).toBe(c.head);
  });

  test('a token that cannot comment is noticed before anything is posted', async () => {
    const forge = await forgeFor(c.shared.people, c.host.readOnlyEnv);
    if (!c.can.readWithoutCommenting) {
      const message = expect.stringMatching(`^${await tokenVariable()} .*lacks a right`);
      return expect(forge.access()).rejects.toMatchObject({ name: 'UsageError', message });
    }
    const pullRequest = await forge.pullRequest();
    const obstacle = await commentObstacle(forge, await forge.access());
    if (c.can.detectReadOnly) expect(obstacle).toContain(await tokenVariable());
    await expect(forge.postComment('Hello')).rejects.toThrow();
    expect(await forge.postThreads(pullRequest, [c.draft('src/app.txt', 'new', 10)])).toMatchObject([
      { kind: 'refused' },
    ]);
    expect(await c.shared.people.threads()).toEqual([]);
  });

  test('a pull request or project that does not exist is a usage error', async () => {
    const { address } = c.shared.people;
    for (const wrong of [
      { ...address, number: 9999 },
      { ...address, project: `${address.project}x` },
    ]) {
      const forge = await forgeFor({ address: wrong }, c.host.env);
      await expect(forge.pullRequest()).rejects.toThrow(UsageError);
    }
  });

  test('a webhook without proof of the secret is not authentic, and junk is no event', async () => {
    const { isAuthenticWebhook, readWebhook } = await definition();
    for (const junk of ['', 'not json', 'null', '{}', '[]']) {
      const request = { headers: new Headers(), body: Buffer.from(junk) };
      expect([isAuthenticWebhook(request, 'secret'), isAuthenticWebhook(request, '')]).toEqual([false, false]);
      expect(readWebhook(request)).toBeNull();
    }
  });

  test("the forge's own webhook is authentic with its secret alone, and names the pull request", async ({ skip }) => {
    if (!c.shared.people.webhook) skip();
    const { isAuthenticWebhook, readWebhook } = await definition();
    const request = await c.shared.people.webhook('the-secret');
    expect([isAuthenticWebhook(request, 'the-secret'), isAuthenticWebhook(request, 'the-secreT')]).toEqual([
      true,
      false,
    ]);
    const event = readWebhook(request);
    expect(event).toMatchObject({ project: c.project.address.project, number: c.shared.people.address.number });
    expect(c.head.startsWith(event.head ?? '')).toBe(true);
  });
}
