import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { answerFormat } from '../../../src/engines/answer-format.ts';
import { completion, serve } from '../../engines/harness.ts';
import { ROLE, SSO_TOKEN, USER } from '../../support/clouds/aws.ts';
import { APPLICATION } from '../../support/clouds/azure.ts';
import { ON_CLOUD_RUN } from '../../support/clouds/google.ts';
import { azureRoute, bedrockRoute, RESOURCE_KEY, vertexRoute } from '../../support/clouds/routes.ts';
import { bearerOf, fileWith, JOB_TOKEN } from '../../support/clouds/tokens.ts';
import { scratchFolder } from '../../support/scratch.ts';

async function expectAnswer(route, env, settings = {}, options = {}) {
  const { ask } = await route.open(env, settings, options);
  expect((await ask()).value.reply).toBe('fine');
  expect(route.api.requests).toHaveLength(1);
}

const profile = (lines: string) => ({ AWS_CONFIG_FILE: fileWith(`[profile work]\n${lines}\n`), AWS_PROFILE: 'work' });

describe('bedrock', () => {
  test('a web identity, with its file named from the current folder', async () => {
    const route = await bedrockRoute();
    const file = route.identity.AWS_WEB_IDENTITY_TOKEN_FILE;
    const env = { ...route.identity, AWS_WEB_IDENTITY_TOKEN_FILE: basename(file) };
    await expectAnswer(route, env, {}, { scope: { cwd: dirname(file) } });
    expect(route.api.requests[0].url).toMatch(/converse-stream$/);
  });

  test("a profile's web identity", async () => {
    const lines = `role_arn = ${ROLE}\nweb_identity_token_file = ${fileWith(JOB_TOKEN)}`;
    await expectAnswer(await bedrockRoute(), profile(lines));
  });

  test('a profile that assumes a role, and names the region', async () => {
    const keys = `[me]\naws_access_key_id = ${USER.id}\naws_secret_access_key = ${USER.secret}`;
    const env = profile(`role_arn = ${ROLE}\nsource_profile = me\nregion = eu-west-1`);
    await expectAnswer(await bedrockRoute(), { ...env, AWS_REGION: '', AWS_SHARED_CREDENTIALS_FILE: fileWith(keys) });
  });

  test.each([
    ['is current', { accessToken: SSO_TOKEN, expiresAt: '2999-01-01T00:00:00Z' }],
    [
      'must be renewed',
      {
        accessToken: 'old',
        expiresAt: '2020-01-01T00:00:00Z',
        clientId: 'a',
        clientSecret: 'b',
        refreshToken: 'renewal',
      },
    ],
  ])('an SSO login that %s, in the home folder of the run', async (_, login) => {
    const HOME = scratchFolder();
    const cache = join(HOME, '.aws/sso/cache');
    mkdirSync(cache, { recursive: true });
    fileWith(login, `${createHash('sha1').update('shop').digest('hex')}.json`, cache);
    const session = '[sso-session shop]\nsso_region = us-east-1\nsso_start_url = https://shop.example/start';
    fileWith(
      `[default]\nsso_session = shop\nsso_account_id = 1\nsso_role_name = r\n${session}`,
      'config',
      join(HOME, '.aws'),
    );
    await expectAnswer(await bedrockRoute(), { HOME });
  });

  test('a program, which gets the variables of --pass-env, no forge token and not the repository', async () => {
    const route = await bedrockRoute();
    const { id, secret, token } = route.cloud.tokens.issue({ id: 'PROGRAMKEY', secret: 'signing' });
    const output = JSON.stringify({ Version: 1, AccessKeyId: id, SecretAccessKey: secret, SessionToken: token });
    const [seen, cwd] = [join(scratchFolder(), 'seen'), scratchFolder()];
    const program = fileWith(`#!/bin/sh\n(env; pwd) > ${seen}\necho '${output}'`);
    const env = { ...profile(`credential_process = ${program}`), VAULT_ADDR: 'vault', GITLAB_TOKEN: 'of-the-forge' };
    await expectAnswer(route, env, { passEnv: ['NODE_OPTIONS', 'VAULT_ADDR'] }, { scope: { cwd } });
    expect(readFileSync(seen, 'utf8')).toContain('VAULT_ADDR=vault');
    expect(readFileSync(seen, 'utf8')).not.toMatch(new RegExp(`of-the-forge|${cwd}`));
  });

  test("an instance's role", async () => {
    await expectAnswer(await bedrockRoute(), { AWS_EC2_METADATA_DISABLED: 'false' });
  });

  test("a container's role", async () => {
    const route = await bedrockRoute();
    await expectAnswer(route, {
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${route.cloud.metadata.url}/task`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: fileWith('of-the-pod'),
    });
  });

  test('keys come before a profile and a role, and sign a stream', async () => {
    const route = await bedrockRoute();
    const { id, secret, token } = route.cloud.tokens.issue({ id: 'GIVENKEY', secret: 'signing' });
    const keys = { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token };
    await expectAnswer(route, { ...keys, ...route.identity, AWS_PROFILE: 'work', AWS_EC2_METADATA_DISABLED: 'false' });
    expect(route.api.requests[0].url).toMatch(/converse-stream$/);
    expect([route.cloud.tokenService.requests, route.cloud.metadata.requests]).toEqual([[], []]);
  });

  test('an ARN in the address is signed as AWS encodes it', async () => {
    const route = await bedrockRoute();
    route.api.override = (request) =>
      route.cloud.refusal(request, 'eu-west-1') ?? Response.json({ message: 'Signed' }, { status: 400 });
    const model = ['bedrock:arn:aws:bedrock:eu-west-1:000000000000:application-inference-profile/reviews'];
    await expect((await route.open(route.identity, { model })).ask()).rejects.toThrow('Signed');
  });
});

describe('vertex', () => {
  const project = { GOOGLE_CLOUD_PROJECT: 'shop' };
  const callerOf = ({ cloud, api }) => cloud.tokens.valid(bearerOf(api.requests[0])).who;

  test.each([
    ["a service account's key, which names the project", (files) => files.account, {}, 'account'],
    ["a job's federated identity", (files) => files.job(), project, 'job'],
    ['a job that acts as an account', (files) => files.jobAs(), project, 'account'],
    ['a person who acts as an account', (files) => files.personAsAccount, project, 'account'],
  ])('%s', async (_, file, env, caller) => {
    const route = await vertexRoute();
    await expectAnswer(route, { ...env, GOOGLE_APPLICATION_CREDENTIALS: fileWith(file(route.cloud.files)) });
    expect(callerOf(route)).toBe(caller);
    expect(route.cloud.metadata.requests).toEqual([]);
  });

  test("a job's identity from its runner's address, as Google's action for GitHub sets it up", async () => {
    const route = await vertexRoute();
    const runner = await serve((request) => ({ value: bearerOf(request) === 'of-the-runner' ? JOB_TOKEN : '' }));
    const format = { type: 'json', subject_token_field_name: 'value' };
    const credential_source = { url: runner.url, headers: { Authorization: 'Bearer of-the-runner' }, format };
    await expectAnswer(route, {
      ...project,
      GOOGLE_APPLICATION_CREDENTIALS: fileWith({ ...route.cloud.files.job(), credential_source }),
    });
  });

  test("a key's JSON in the variable", async () => {
    const route = await vertexRoute();
    await expectAnswer(route, { GOOGLE_APPLICATION_CREDENTIALS: JSON.stringify(route.cloud.files.account, null, 2) });
  });

  test('relative paths start from the current folder', async () => {
    const route = await vertexRoute();
    const cwd = dirname(fileWith(JOB_TOKEN, 'token'));
    fileWith(route.cloud.files.job('token'), 'job.json', cwd);
    await expectAnswer(route, { ...project, GOOGLE_APPLICATION_CREDENTIALS: 'job.json' }, {}, { scope: { cwd } });
  });

  test("gcloud's login, whose quota project is billed and used", async () => {
    const route = await vertexRoute();
    const HOME = scratchFolder();
    mkdirSync(join(HOME, '.config/gcloud'), { recursive: true });
    const login = { ...route.cloud.files.person, quota_project_id: 'shop' };
    fileWith(login, '.config/gcloud/application_default_credentials.json', HOME);
    await expectAnswer(route, { HOME });
    expect([callerOf(route), route.api.requests[0].headers['x-goog-user-project']]).toEqual(['person', 'shop']);
  });

  test("a machine's account and project", async () => {
    const route = await vertexRoute();
    await expectAnswer(route, ON_CLOUD_RUN);
    expect(callerOf(route)).toBe('machine');
  });

  test.each([
    [
      'gemini-3.8-flash',
      {},
      'v1beta1',
      'global/publishers/google/models/gemini-3.8-flash:streamGenerateContent?alt=sse',
    ],
    [
      'gemini-3.8-flash',
      { CLOUD_ML_REGION: 'us', GOOGLE_CLOUD_LOCATION: 'eu' },
      'v1beta1',
      'eu/publishers/google/models/gemini-3.8-flash:streamGenerateContent?alt=sse',
    ],
    [
      'claude-sonnet-5-5',
      { CLOUD_ML_REGION: 'us', GOOGLE_CLOUD_LOCATION: 'eu' },
      'v1',
      'us/publishers/anthropic/models/claude-sonnet-5-5:streamRawPredict',
    ],
    [
      'claude-sonnet-4-5@20250929',
      { GOOGLE_CLOUD_LOCATION: 'us-east5' },
      'v1',
      'us-east5/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict',
    ],
  ])('%s with %j streams from its own address, at its list price', async (id, env, version, path) => {
    const route = await vertexRoute(`vertex:${id}`);
    const { ask, gateway } = await route.open({ ...route.identity, ...env });
    expect((await ask()).value.reply).toBe('fine');
    expect(route.api.requests.map(({ url }) => url)).toEqual([`/${version}/projects/shop/locations/${path}`]);
    expect(gateway.usage()).toMatchObject({ inputTokens: 1000, outputTokens: 100 });
    expect(gateway.usage().costUsd).toBeGreaterThan(0);
  });

  test("Claude reads the schema in the prompt where the organisation's policy forbids structured outputs", async () => {
    const route = await vertexRoute();
    const message =
      'Organization Policy constraint constraints/vertexai.allowedPartnerModelFeatures violated for `projects/1` attempting to use a disallowed feature structured_outputs for Partner model claude-sonnet-5-5.';
    route.api.override = ({ body }) =>
      body.output_config?.format || body.tools
        ? Response.json([{ error: { code: 400, message } }], { status: 400 })
        : null;
    expect((await (await route.open()).ask()).value.reply).toBe('fine');
    expect(route.api.requests.at(-1).raw).toContain('It must fit this JSON Schema');
  });
});

describe('azure', () => {
  const only = (source: string) => ({ AZURE_TOKEN_CREDENTIALS: source });

  test.each(['gpt-6-sol', 'claude-sonnet-5-5', 'anthropic/reviews'])(
    'a client secret reaches %s, which streams',
    async (id) => {
      const route = await azureRoute(`azure:${id}`);
      await expectAnswer(route, route.identity);
      expect(route.api.requests[0].body.stream).toBe(true);
    },
  );

  test('a federated token', async () => {
    await expectAnswer(await azureRoute(), {
      ...only('prod'),
      ...APPLICATION,
      AZURE_FEDERATED_TOKEN_FILE: fileWith(JOB_TOKEN),
    });
  });

  test.each([{}, { AZURE_CLIENT_ID: APPLICATION.AZURE_CLIENT_ID }])(
    "a machine's managed identity, with %j",
    async (env) => {
      await expectAnswer(await azureRoute(), { ...only('prod'), ...env });
    },
  );

  test("App Service's managed identity", async () => {
    const route = await azureRoute();
    await expectAnswer(route, {
      ...only('prod'),
      IDENTITY_ENDPOINT: `${route.cloud.metadata.url}/app`,
      IDENTITY_HEADER: 'of-the-app',
    });
  });

  test("the Azure CLI's login, which is not given the forge's token", async () => {
    const route = await azureRoute();
    const { token, expiresAt } = route.cloud.tokens.issue({ audience: 'https://cognitiveservices.azure.com' });
    const output = JSON.stringify({ accessToken: token, expires_on: Math.floor(expiresAt / 1000) });
    const PATH = dirname(fileWith(`#!/bin/sh\n[ -z "$AZURE_DEVOPS_TOKEN" ] && echo '${output}'`, 'az'));
    await expectAnswer(route, { ...only('AzureCliCredential'), PATH, AZURE_DEVOPS_TOKEN: 'of-the-forge' });
  });

  test.each(['gpt-6-sol', 'claude-sonnet-5-5'])('a key comes before Entra for %s', async (id) => {
    const route = await azureRoute(`azure:${id}`);
    await expectAnswer(route, { ...route.identity, ...only('prod'), AZURE_OPENAI_API_KEY: RESOURCE_KEY });
    expect([route.cloud.tokenService.requests, route.cloud.metadata.requests]).toEqual([[], []]);
  });

  test('a key that the CI system withholds leaves the way to Entra open', async () => {
    const route = await azureRoute();
    await expectAnswer(route, { ...route.identity, AZURE_OPENAI_API_KEY: '$(AZURE_OPENAI_API_KEY)' });
  });

  test.each([
    ['AZURE_OPENAI_ENDPOINT', '/anthropic/v1/messages'],
    ['ANTHROPIC_FOUNDRY_BASE_URL', '/anthropic/'],
    ['ANTHROPIC_FOUNDRY_BASE_URL', ''],
  ])('Claude is found from %s with the path "%s"', async (variable, path) => {
    const route = await azureRoute('azure:claude-sonnet-5-5');
    const env = {
      AZURE_OPENAI_ENDPOINT: '',
      [variable]: route.api.url + path,
      ANTHROPIC_FOUNDRY_API_KEY: RESOURCE_KEY,
    };
    await expectAnswer(route, env);
  });

  test("Claude's own resource is not sent the key of the other", async () => {
    const route = await azureRoute('azure:claude-sonnet-5-5');
    await expectAnswer(route, {
      ...route.identity,
      ANTHROPIC_FOUNDRY_BASE_URL: route.api.url,
      AZURE_OPENAI_API_KEY: 'other',
    });
  });

  test('a gateway that serves Claude only as chat completions is asked for those from then on', async () => {
    const route = await azureRoute('azure:claude-sonnet-5-5');
    route.api.override = ({ url }) =>
      url.startsWith('/anthropic') ? Response.json({ detail: 'Not Found' }, { status: 404 }) : completion();
    const { ask } = await route.open({ AZURE_OPENAI_API_KEY: RESOURCE_KEY });
    await ask();
    await ask();
    expect(route.api.requests.map(({ url }) => url.split('/')[1])).toEqual(['anthropic', 'openai', 'openai']);
  });

  test('Claude under a name of its own is not asked to write out its reasoning, and is held to the schema', async () => {
    const route = await azureRoute('azure:anthropic/reviews');
    const format = answerFormat(z.object({ reasoning: z.string().optional(), reply: z.string() }));
    await (await route.open({ AZURE_OPENAI_API_KEY: RESOURCE_KEY })).ask({ format });
    const { output_config, tool_choice } = route.api.requests[0].body;
    expect([Object.keys(output_config.format.schema.properties), tool_choice]).toEqual([['reply'], undefined]);
  });
});
