import type { Files } from '../../repository.ts';
import { startFakeServer, TOKENS, USERS } from '../fake-server.ts';
import { accountJson, pullJson, repositoryJson } from './entities.ts';
import { ACCESS_TOKENS, addGate, EMAIL, mayFetch } from './gate.ts';
import { createEmptyProject, createProject, type Product } from './people.ts';
import { addRoutes } from './routes.ts';
import type { Instance } from './state.ts';

/** Bitbucket Cloud. Its repositories are public, or there could be no outsider. */
export async function startFakeBitbucket() {
  const server = await startFakeServer({ mayFetch });
  let lastId = 500;
  const instance: Instance = {
    server,
    repositories: [],
    violations: [],
    mention: /@\{|\B@\w+|\B#\d+/g,
    nextId: () => ++lastId,
  };
  addGate(instance);
  addRoutes(instance);
  const product: Product = {
    address: ({ name }) => ({ kind: 'bitbucket', baseUrl: server.url, project: name }),
    webUrl: ({ name }) => `${server.url}/${name}`,
    clonePath: ({ name }) => `/${name}`,
    forkName: ({ name }) => name.replace('acme', 'dev'),
    event: (pull) => ({
      key: 'pullrequest:updated',
      payload: {
        actor: accountJson(USERS.dev),
        repository: repositoryJson(pull.repository),
        pullrequest: pullJson(pull),
      },
    }),
  };
  const address = { SECONDLOOK_FORGE: 'bitbucket', SECONDLOOK_FORGE_URL: server.url };
  return {
    server,
    /** With an account's API token. */
    env: { ...address, BITBUCKET_EMAIL: EMAIL, BITBUCKET_TOKEN: TOKENS.write },
    /** Without the scope for pull requests: the one that reads them also comments. */
    readOnlyEnv: { ...address, BITBUCKET_EMAIL: EMAIL, BITBUCKET_TOKEN: TOKENS.readOnly },
    /** With a repository's access token. */
    accessTokenEnv: { ...address, BITBUCKET_TOKEN: ACCESS_TOKENS[0] },
    botMention: `@{${accountJson(USERS.bot).account_id}}`,
    violations: instance.violations,
    createProject: async (files: Files) =>
      createProject(instance, product, `acme/shop-${instance.repositories.length + 1}`, files),
    owner: { url: `${server.url}/acme`, path: 'acme' },
    createEmptyProject: async () => createEmptyProject(instance, 'acme'),
    stop: server.stop,
  };
}
