import { test } from 'vitest';
import { LANGUAGES, liveAPullRequest } from '../pull-request/life.ts';
import { startFakeAzure } from '../support/forges/azure/fake-azure.ts';
import { startFakeBitbucket } from '../support/forges/bitbucket/fake-bitbucket.ts';
import { startFakeDataCenter } from '../support/forges/bitbucket-dc/fake-data-center.ts';
import { startFakeGitHub } from '../support/forges/github/fake-github.ts';
import { startFakeGitLab } from '../support/forges/gitlab/fake-gitlab.ts';

// The quick suite has the English one.
test.each(LANGUAGES.filter((language) => language !== 'en'))(
  'the life of a merge request on GitLab, in %s',
  (language) => liveAPullRequest(startFakeGitLab, language),
);

test('the life of a pull request on GitHub with the Actions token, which cannot resolve', () =>
  liveAPullRequest(async () => {
    const host = await startFakeGitHub();
    return { ...host, env: host.actionsEnv };
  }, 'en'));

test("the life of a pull request on Azure DevOps Server 2019 with a pipeline's token", () =>
  liveAPullRequest(async () => {
    const host = await startFakeAzure({ newestVersion: 5 });
    return { ...host, env: host.pipelineEnv };
  }, 'en'));

test.each([
  ['Bitbucket Cloud', startFakeBitbucket, 'ja'],
  ['Data Center 9.4', startFakeDataCenter, 'ru'],
  ['Data Center 7.21, in a personal repository', () => startFakeDataCenter({ version: '7.21.0', owner: '~dev' }), 'en'],
] as const)("the life of a pull request on %s, with the repository's own token", (_, start, language) =>
  liveAPullRequest(async () => {
    const host = await start();
    return { ...host, env: host.accessTokenEnv };
  }, language),
);
