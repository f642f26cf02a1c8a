import type { Files } from '../../repository.ts';
import { createEmptyProject, createProject, type Product } from '../bitbucket/people.ts';
import { startFakeServer, TOKENS, USERS } from '../fake-server.ts';
import { suggestionsOf } from '../markdown.ts';
import { type DataCenter, pullJson, userJson } from './entities.ts';
import { addGate, mayRead, REPOSITORY_TOKEN } from './gate.ts';
import { addRoutes } from './routes.ts';

const VERSIONS = {
  '9.4.2': { keepsRanges: true, resolvesThreads: true },
  '8.19.1': { keepsRanges: false, resolvesThreads: true },
  '7.21.0': { keepsRanges: false, resolvesThreads: false },
};

/** A server under a context path. `owner` is a project's key, or `~` and a user's name. */
export async function startFakeDataCenter({ version = '9.4.2' as keyof typeof VERSIONS, owner = 'ACME' } = {}) {
  const server = await startFakeServer({ basePath: '/tools/bitbucket', mayFetch: mayRead });
  let lastId = 500;
  const instance: DataCenter = {
    ...{ server, repositories: [], violations: [], version, ...VERSIONS[version] },
    mention: /\B@["\w]+|\B#\d+/g,
    nextId: () => ++lastId,
  };
  addGate(instance);
  addRoutes(instance);
  const product: Product = {
    archives: true,
    address: ({ name }) => ({ kind: 'bitbucket-dc', baseUrl: server.url, project: name }),
    webUrl: ({ name }) =>
      `${server.url}/${name.replace('/', '/repos/').replace(/^~?/, (personal) => (personal ? 'users/' : 'projects/'))}`,
    clonePath: ({ name }) => `/scm/${name.toLowerCase()}`,
    forkName: ({ name }) => name.replace(owner, '~fork'),
    event: (pull) => ({
      key: 'pr:from_ref_updated',
      payload: { eventKey: 'pr:from_ref_updated', actor: userJson(USERS.dev), pullRequest: pullJson(pull) },
    }),
    suggestedContent(pull, { anchor, text }) {
      const [suggestion] = suggestionsOf(text);
      if (suggestion === undefined) throw new Error('The comment has no suggestion');
      const lines = pull.source.git.read(anchor.head, anchor.path).split('\n');
      return lines.toSpliced(anchor.startLine - 1, anchor.line - anchor.startLine + 1, suggestion).join('\n');
    },
  };
  const address = { SECONDLOOK_FORGE: 'bitbucket-dc', SECONDLOOK_FORGE_URL: server.url };
  return {
    server,
    instance,
    /** With a person's token. */
    env: { ...address, BITBUCKET_TOKEN: TOKENS.write },
    /** With another repository's token: whoever may read may also comment. */
    readOnlyEnv: { ...address, BITBUCKET_TOKEN: TOKENS.readOnly },
    /** With the repository's own token. */
    accessTokenEnv: { ...address, BITBUCKET_TOKEN: REPOSITORY_TOKEN },
    violations: instance.violations,
    createProject: async (files: Files) =>
      createProject(instance, product, `${owner}/shop-${instance.repositories.length + 1}`, files),
    owner: {
      url: `${server.url}/${owner.startsWith('~') ? `users/${owner.slice(1)}` : `projects/${owner}`}`,
      path: owner,
    },
    createEmptyProject: async () => createEmptyProject(instance, owner),
    stop: server.stop,
  };
}
