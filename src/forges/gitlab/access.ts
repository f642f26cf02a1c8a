import * as z from 'zod';
import type { Access, Capabilities, User } from '../forge.ts';
import { explainRefusal, hasStatus, onStatus } from '../refusals.ts';
import type { Connection } from './connection.ts';
import { readMergeRequest } from './merge-request.ts';
import * as schema from './schema.ts';

const REPORTER = 20;
/** GitLab cuts a longer range silently, and would replace the wrong lines. */
const MAX_LINES_ABOVE = 100;

const CAPABILITIES: Capabilities = {
  ranges: true,
  linesOutsideHunks: true,
  suggestionFence: (lineCount) => (lineCount - 1 > MAX_LINES_ABOVE ? null : `suggestion:-${lineCount - 1}+0`),
  html: true,
  // The limit is 1 MiB, and one UTF-16 unit takes up to three bytes.
  maxCommentLength: 300_000,
};

export async function readAccess(connection: Connection, number: number): Promise<Access> {
  const { api, token } = connection;
  const path = await connection.projectPath();
  const [self, project, mergeRequest, scopes] = await Promise.all([
    api.json(schema.user, { path: '/user' }).catch(explainRefusal(token, 'its own user')),
    api.json(schema.project, { path }),
    readMergeRequest(connection, number),
    readScopes(connection),
  ]);

  async function obstacle(): Promise<string | null> {
    if (scopes.includes('read_api') && !scopes.includes('api')) return `${token.variable} is read-only. ${token.help}`;
    if (project.archived) return `${project.path_with_namespace} is archived. Unarchive it to allow comments.`;
    if (mergeRequest.discussion_locked && (await accessLevel(connection, self)) === 0) {
      return `The discussion is locked to members. Unlock it, or add ${self.login} to the project.`;
    }
    return null;
  }

  const blocks = project.only_allow_merge_if_all_discussions_are_resolved;
  return {
    self,
    cannotComment: await obstacle(),
    threadsBlockMerge: blocks === undefined ? null : blocks === true,
    capabilities: CAPABILITIES,
  };
}

/** Empty for an OAuth token, and on servers that do not tell. */
async function readScopes({ api }: Connection): Promise<string[]> {
  const details = await api
    .json(z.object({ scopes: z.array(z.string()) }), { path: '/personal_access_tokens/self' })
    .catch(onStatus([400, 401, 403, 404, 405], null));
  return details?.scopes ?? [];
}

/** Guests do not count: a company often gives that role to people outside the team. */
export async function isMember(connection: Connection, user: User): Promise<boolean | null> {
  const level = await accessLevel(connection, user);
  return level === null ? null : level >= REPORTER;
}

/** Inherited and shared memberships count. Zero for a non-member; null if the token may not ask. */
async function accessLevel(connection: Connection, user: User): Promise<number | null> {
  const path = `${await connection.projectPath()}/members/all/${user.id}`;
  try {
    return (await connection.api.json(z.object({ access_level: z.number() }), { path })).access_level;
  } catch (error) {
    return hasStatus(error, 404) ? 0 : onStatus([403], null)(error);
  }
}
