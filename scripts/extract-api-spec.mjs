// Cuts a vendor's API description down to the requests that the fake forge validates.
//   node scripts/extract-api-spec.mjs github generated/api.github.com.json   (npm: @octokit/openapi 24.0.0)
//   node scripts/extract-api-spec.mjs azure git-onprem.json   (MicrosoftDocs/vsts-rest-api-specs at adb28786,
//                                                              specification/git/azure-devops-server-6.0/)
//   node scripts/extract-api-spec.mjs gitlab openapi_v2.yaml   (GitLab's doc/api/openapi/, of about 18.4)
// Atlassian's files have no open licence, so what is cut from them is not committed; TEST_ATLASSIAN_SPECS=1 makes the fakes use it.
//   node scripts/extract-api-spec.mjs bitbucket swagger.v3.json
//   node scripts/extract-api-spec.mjs bitbucket-dc bitbucket-9.4-openapi.json
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { parse } from 'yaml';

const WANTED = {
  github: new RegExp(
    `^(?:${[
      'pulls/(?:list|get|list-commits|list-files|list-reviews|(?:create|submit)-review|delete-pending-review|list-comments-for-review)',
      'pulls/(?:list-review-comments|(?:create|update|delete)-review-comment)',
      'issues/(?:get|list-comments|(?:create|update|delete)-comment)',
      'checks/list-for-ref',
      'repos/(?:get-combined-status-for-ref|get-branch-rules|get-collaborator-permission-level)',
      'apps/(?:get-(?:repo|org|user)-installation|create-installation-access-token|list-repos-accessible-to-installation)',
      'search/code',
      'users/get-authenticated',
    ].join('|')})$`,
  ),
  azure:
    /^(?:Repositories_List|Commits_Get|Pull Request Commits_Get Pull Request Commits|Pull Requests_Get Pull Requests?(?: By Project)?|Pull Request (?:(?:Iterations|Labels|Statuses|Work Items)_List|Iteration Changes_Get|Threads_(?:List|Create|Update)|Thread Comments_(?:Create|Update|Delete))|Policy Configurations_(?:Get|List))$/,
  gitlab: new RegExp(
    `^getApiV4(?:PersonalAccessTokensSelf|GroupsId(?:Projects|MergeRequests)?|UsersUserIdProjects|ProjectsId(?:${[
      '|\\W*[Ss]earch|MembersAllUserId|IssuesIssueIid|RepositoryCommitsSha(?:Statuses)?|MergeRequests',
      'MergeRequestsMergeRequestIid(?:Versions|Commits|ClosesIssues|NotesNoteIdAwardEmoji)?',
    ].join('|')}))$`,
  ),
  // By path, since these operations have no ids, or no telling ones.
  bitbucket:
    /^\/(?:user|workspaces\/[^/]+\/members\/[^/]+|repositories\/[^/]+(?:\/[^/]+(?:\/commit\/[^/]+|\/pullrequests.*)?)?)$/,
  'bitbucket-dc':
    /^\/(?:api\/latest\/(?:application-properties|users|projects\/[^/]+\/repos(?:\/[^/]+\/(?:branches|pull-requests.*))?)|build-status\/latest\/commits\/[^/]+)$/,
};
const KEYWORDS = ['type', 'enum', 'required', 'nullable', 'minimum', 'maximum', 'maxLength'];

const [vendor, file] = process.argv.slice(2);
const isAtlassian = vendor.startsWith('bitbucket');
const DEEPEST_REFERENCE = isAtlassian ? 2 : Number.POSITIVE_INFINITY;
const text = new TextDecoder().decode(await readFile(file));
const spec = file.endsWith('.yaml') ? parse(text) : JSON.parse(text);

function follow(node) {
  if (!node.$ref) return node;
  const keys = node.$ref.split('/').slice(1);
  return keys.reduce((parent, key) => parent[key], spec);
}

/** Without prose or references. An object is closed, so that a misspelt field fails. */
function plainSchema(node, within = []) {
  if (node.$ref && (within.includes(node.$ref) || within.length === DEEPEST_REFERENCE)) return {};
  const inner = (child) => plainSchema(child, node.$ref ? [...within, node.$ref] : within);
  const schema = follow(node);
  const plain = Object.fromEntries(KEYWORDS.filter((key) => key in schema).map((key) => [key, schema[key]]));
  if (typeof plain.required === 'boolean') delete plain.required;
  if (schema.items) plain.items = inner(schema.items);
  const own = Object.entries(schema.properties ?? {}).map(([name, property]) => [name, inner(property)]);
  const inherited = (schema.allOf ?? []).flatMap((parent) => Object.entries(inner(parent).properties ?? {}));
  if (own.length + inherited.length === 0) return plain;
  return { ...plain, properties: Object.fromEntries([...inherited, ...own]), additionalProperties: false };
}

function extract(method, path, operation) {
  const parameters = (operation.parameters ?? []).map(follow);
  const query = parameters.filter((parameter) => parameter.in === 'query');
  const content = operation.requestBody && follow(operation.requestBody).content;
  const body = content?.['application/json'] ?? parameters.find((each) => each.in === 'body');
  return {
    method: method.toUpperCase(),
    // GitLab marks an optional segment with brackets.
    path: path.replace('(-/)', ''),
    query: {
      type: 'object',
      properties: Object.fromEntries(query.map((each) => [each.name, plainSchema(each.schema ?? each)])),
      required: query.filter(({ required }) => required).map(({ name }) => name),
      additionalProperties: false,
    },
    body: body && plainSchema(body.schema),
    openToApps: operation['x-github']?.enabledForGitHubApps,
  };
}

const operations = Object.entries(spec.paths).flatMap(([path, methods]) =>
  Object.entries(methods)
    .filter(([, operation]) => operation.responses && WANTED[vendor].test(isAtlassian ? path : operation.operationId))
    .map(([method, operation]) => JSON.stringify(extract(method, path, operation))),
);
const target = new URL(`../test/support/forges/${vendor}/fixtures/operations.json`, import.meta.url);
await mkdir(new URL('.', target), { recursive: true });
await writeFile(target, `[\n${operations.join(',\n')}\n]\n`);
