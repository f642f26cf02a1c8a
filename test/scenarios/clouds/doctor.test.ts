import { createHash } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { awsError, ROLE, SSO_TOKEN } from '../../support/clouds/aws.ts';
import { APPLICATION, azureError } from '../../support/clouds/azure.ts';
import { googleError, oauthError } from '../../support/clouds/google.ts';
import { azureRoute, bedrockRoute, RESOURCE_KEY, vertexRoute } from '../../support/clouds/routes.ts';
import { fileWith, JOB_TOKEN } from '../../support/clouds/tokens.ts';
import { scratchFolder } from '../../support/scratch.ts';

/** What `doctor` prints about the model, on one line. */
async function diagnosis(route, env = route.identity, args: string[] = []) {
  const { code, stdout, stderr } = await route.run(['doctor', ...args], env);
  const text = stdout.slice(stdout.indexOf('Model ')).replace(/\s+/g, ' ');
  for (const { token } of route.cloud.tokens.issued) expect(stdout + stderr).not.toContain(token.slice(0, 20));
  return { code, text };
}

/** A sign-in that fails is the operator's to mend, asks for a token once at most, and sends the model nothing. */
async function expectNoSignIn(route, env, words: RegExp) {
  expect(await diagnosis(route, env)).toEqual({ code: 2, text: expect.stringMatching(words) });
  expect(route.cloud.tokenService.posts().length).toBeLessThanOrEqual(2);
  expect(route.api.requests).toEqual([]);
}

/** A refused call is sent again only without streaming, or with a new token. */
async function expectRefusal(route, env, words: RegExp, args: string[] = []) {
  expect(await diagnosis(route, env, args)).toEqual({ code: 3, text: expect.stringMatching(words) });
  expect(route.api.requests.length).toBeLessThanOrEqual(2);
}

test.each([bedrockRoute, vertexRoute, azureRoute])('%o answers', async (connect) => {
  expect(await diagnosis(await connect())).toEqual({ code: 0, text: expect.stringContaining('answers.') });
});

describe('bedrock', () => {
  const profile = (lines: string) => ({ AWS_CONFIG_FILE: fileWith(`[profile work]\n${lines}\n`), AWS_PROFILE: 'work' });
  const job = (token: string, role = ROLE) => ({ AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: fileWith(token) });
  const onInstance = { AWS_EC2_METADATA_DISABLED: 'false' };

  function ssoLogin(accessToken: string, expiresAt: string) {
    const HOME = scratchFolder();
    mkdirSync(join(HOME, '.aws/sso/cache'), { recursive: true });
    fileWith(
      { accessToken, expiresAt },
      `.aws/sso/cache/${createHash('sha1').update('shop').digest('hex')}.json`,
      HOME,
    );
    const session = '[sso-session shop]\nsso_region = us-east-1\nsso_start_url = https://shop.example/start';
    return { HOME, ...profile(`sso_session = shop\nsso_account_id = 1\nsso_role_name = r\n${session}`) };
  }

  test.each([
    ['no credentials', () => ({}), /No credentials were found\. Set AWS_BEARER_TOKEN_BEDROCK/],
    ['no region', () => ({ AWS_REGION: '' }), /No region is named\. Set AWS_REGION/],
    [
      "a region's name for its code",
      () => ({ AWS_REGION: 'Europe (Ireland)', AWS_BEARER_TOKEN_BEDROCK: 'k' }),
      /not a region's code\. Write/,
    ],
    ['half of a pair of keys', () => ({ AWS_ACCESS_KEY_ID: 'id' }), /need AWS_SECRET_ACCESS_KEY/],
    ['half of a web identity', () => ({ AWS_ROLE_ARN: ROLE }), /Set both AWS_ROLE_ARN and/],
    [
      'an unknown profile, on an instance with a role',
      () => ({ AWS_PROFILE: 'wrok', ...onInstance }),
      /"wrok", which is not in .* Run/,
    ],
    [
      'a failing program, on an instance with a role',
      () => ({ ...profile('credential_process = false --key=hidden'), ...onInstance }),
      /credential_process failed\. Run it by hand(?!.*hidden)/,
    ],
    ['an SSO login that has ended', () => ssoLogin(SSO_TOKEN, '2020-01-01T00:00:00Z'), /expired.* Run "aws sso login"/],
    [
      'an SSO login that was revoked',
      () => ssoLogin('revoked', '2999-01-01T00:00:00Z'),
      /expired.* Run "aws sso login"/,
    ],
    ['a role that refuses the job', () => job(JOB_TOKEN, `${ROLE}-2`), /AccessDenied: Not authorized .* trust policy/],
    ['an unknown issuer', () => job('other'), /InvalidIdentityToken.* Add the token's issuer/],
    [
      'a missing token file',
      () => ({ ...job(''), AWS_WEB_IDENTITY_TOKEN_FILE: 'none' }),
      /no such file.* Write the identity token/,
    ],
    [
      'a role that needs a code',
      () =>
        profile(
          `role_arn = ${ROLE}\nmfa_serial = m\nsource_profile = me\n[profile me]\naws_access_key_id = a\naws_secret_access_key = b`,
        ),
      /multi-factor.* export-credentials/,
    ],
  ])('%s', async (_, env, words) => expectNoSignIn(await bedrockRoute(), env(), words));

  test("a container's role that cannot be read", async () => {
    const route = await bedrockRoute();
    await expectNoSignIn(
      route,
      { AWS_CONTAINER_CREDENTIALS_FULL_URI: `${route.cloud.metadata.url}/task` },
      /container's credentials .* Check the role/,
    );
  });

  const user =
    'User: arn:aws:sts::000000000000:assumed-role/reviews/job is not authorized to perform: bedrock:InvokeModel on resource: arn:aws:bedrock:::foundation-model/anthropic.claude-sonnet-5-5';
  test.each([
    [
      403,
      `${user} because no identity-based policy allows the bedrock:InvokeModel action`,
      /may not be called by this identity\. Allow bedrock:InvokeModel\*/,
    ],
    [403, `${user} with an explicit deny in a service control policy`, /organisation's policy\. Allow/],
    [
      403,
      'Model access is denied due to IAM user or service role is not authorized to perform the required AWS Marketplace actions (aws-marketplace:ViewSubscriptions, aws-marketplace:Subscribe) to enable access to this model.',
      /not enabled for this account\. Have an administrator/,
    ],
    [404, 'Model use case details have not been submitted for this account.', /not enabled for this account\. Submit/],
    [400, 'The provided model identifier is invalid.', /identifier is invalid\. Check the model id.* AWS_REGION/],
    [403, 'The security token included in the request is invalid.', /has enabled the region in AWS_REGION/],
  ])('HTTP %i: %s', async (status, message, words) => {
    const route = await bedrockRoute();
    route.api.override = () => awsError(status, 'Exception', message);
    await expectRefusal(route, route.identity, words);
  });

  test('exported keys that have expired', async () => {
    const route = await bedrockRoute();
    const { id, secret, token } = route.cloud.tokens.issue({ id: 'GIVENKEY', secret: 'signing', expiresAt: 0 });
    const keys = { AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: secret, AWS_SESSION_TOKEN: token };
    await expectRefusal(route, keys, /have expired\. Renew them, or use a profile/);
  });
});

describe('vertex', () => {
  const using = (file) => ({ GOOGLE_CLOUD_PROJECT: 'shop', GOOGLE_APPLICATION_CREDENTIALS: fileWith(file) });

  test.each([
    ['no credentials', () => ({}), /No credentials were found\. Run "gcloud auth application-default login"/],
    ['a path to nothing', () => ({ GOOGLE_APPLICATION_CREDENTIALS: 'none.json' }), /names no file\. Give the path/],
    [
      'a damaged key',
      (files) => using(JSON.stringify(files.account).slice(0, 400)),
      /no valid credentials file\. Use(?!.*PRIVATE)/,
    ],
    [
      'a deleted key',
      (files) => using({ ...files.account, client_email: 'gone' }),
      /Invalid JWT Signature\. Check that the key/,
    ],
    [
      'a revoked login',
      (files) => using({ ...files.person, refresh_token: 'old' }),
      /expired or revoked\. Run "gcloud auth/,
    ],
    [
      'a job that the provider refuses',
      (files) => using(files.job(fileWith('other'))),
      /attribute condition\. Check the identity provider's/,
    ],
    ['a job without its token file', (files) => using(files.job('none')), /does not exist.* Write the identity token/],
    [
      'an account that refuses the job',
      (files) => using(files.jobAs('other')),
      /getAccessToken' denied.* roles\/iam\.workloadIdentityUser/,
    ],
    ['no project', (files) => ({ ...using(files.person), GOOGLE_CLOUD_PROJECT: '' }), /need GOOGLE_CLOUD_PROJECT/],
    [
      'a zone for a location',
      (files) => ({ ...using(files.account), CLOUD_ML_REGION: 'us-east5-a' }),
      /CLOUD_ML_REGION is not a location\. Write/,
    ],
  ])('%s', async (_, env, words) => {
    const route = await vertexRoute();
    await expectNoSignIn(route, env(route.cloud.files), words);
  });

  test('a login that must be repeated', async () => {
    const route = await vertexRoute();
    route.cloud.override = () => oauthError('invalid_grant', 'reauth related error (invalid_rapt)');
    await expectNoSignIn(
      route,
      using(route.cloud.files.person),
      /invalid_rapt\)\. Run "gcloud auth application-default login" again/,
    );
  });

  test.each([
    [
      'a wrong project',
      { GOOGLE_CLOUD_PROJECT: 'shpo' },
      [],
      /project that does not exist.* Set GOOGLE_CLOUD_PROJECT.* shpo/,
    ],
    [
      'a wrong region',
      { GOOGLE_CLOUD_LOCATION: 'asia-south1' },
      [],
      /not served in asia-south1\. Set GOOGLE_CLOUD_LOCATION/,
    ],
    [
      'a model that is not enabled',
      {},
      ['--model', 'vertex:claude-opus-5-5'],
      /not enabled for the project\. Enable it in Model Garden/,
    ],
  ])('%s', async (_, env, args, words) => {
    const route = await vertexRoute();
    await expectRefusal(route, { ...route.identity, ...env }, words, args);
  });

  test.each([
    [
      "Permission 'aiplatform.endpoints.predict' denied on resource '//aiplatform.googleapis.com/projects/shop' (or it may not exist).",
      /Give it roles\/aiplatform\.user/,
    ],
    [
      'Vertex AI API has not been used in project shop before or it is disabled.',
      /Run "gcloud services enable aiplatform/,
    ],
    ['This API method requires billing to be enabled.', /Link a billing account/],
    ['Request had insufficient authentication scopes.', /Give it the scope cloud-platform/],
  ])('HTTP 403: %s', async (message, words) => {
    const route = await vertexRoute();
    route.api.override = () => googleError(403, 'PERMISSION_DENIED', message);
    await expectRefusal(route, route.identity, words);
  });
});

describe('azure', () => {
  const deployed = { AZURE_TOKEN_CREDENTIALS: 'prod' };
  const federated = (file: string) => ({
    AZURE_TOKEN_CREDENTIALS: 'WorkloadIdentityCredential',
    ...APPLICATION,
    AZURE_FEDERATED_TOKEN_FILE: file,
  });
  const cli = (said: string) => ({
    AZURE_TOKEN_CREDENTIALS: 'AzureCliCredential',
    PATH: `${dirname(fileWith(`#!/bin/sh\necho "${said}" >&2\nexit 1`, 'az'))}:${process.env.PATH}`,
  });

  test.each([
    ['no credentials', () => ({}), /No credentials were found\. Set AZURE_OPENAI_API_KEY/],
    ['an unknown source', () => ({ AZURE_TOKEN_CREDENTIALS: 'cli' }), /names no source\. Write prod/],
    [
      'a wrong secret',
      () => ({ ...APPLICATION, AZURE_CLIENT_SECRET: 'other' }),
      /AADSTS7000215: Invalid client secret provided\. Set AZURE_CLIENT_SECRET/,
    ],
    [
      'a wrong application',
      () => ({ ...APPLICATION, AZURE_CLIENT_ID: 'other', AZURE_CLIENT_SECRET: 's' }),
      /AADSTS700016.* Check AZURE_CLIENT_ID/,
    ],
    [
      'a secret alone, on a machine with an identity',
      () => ({ ...deployed, AZURE_CLIENT_SECRET: 's' }),
      /Also set AZURE_TENANT_ID and AZURE_CLIENT_ID/,
    ],
    [
      'a job that the application refuses',
      () => federated(fileWith('other')),
      /AADSTS700213.*'fork'\. Give the application a federated credential/,
    ],
    ['a job without its token file', () => federated('none'), /AZURE_FEDERATED_TOKEN_FILE names no file/],
    [
      'an identity that the machine lacks',
      () => ({ ...deployed, AZURE_CLIENT_ID: 'other' }),
      /no managed identity with the id .* Assign it/,
    ],
    [
      'no login of the CLI',
      () => cli("ERROR: Please run 'az login' to setup account."),
      /no current login\. Run "az login"/,
    ],
    [
      'an expired login of the CLI',
      () =>
        cli('ERROR: AADSTS700082: The refresh token has expired due to inactivity. Trace ID: 1\naz login --scope x'),
      /expired due to inactivity\. Run "az login" again/,
    ],
    [
      'an address for a name',
      () => ({ AZURE_OPENAI_ENDPOINT: '', AZURE_RESOURCE_NAME: 'https://a' }),
      /takes only the resource's name/,
    ],
  ])('%s', async (_, env, words) => expectNoSignIn(await azureRoute(), env(), words));

  test.each([
    ['azure:reviews', /serves no chat completions\. If it is Claude, write azure:anthropic\/reviews\./],
    ['azure:anthropic/gpt-6-sol', /is not served as Claude\. Check/],
    ['azure:claude-other', /not deployed in this resource\. Give the deployment's name/],
  ])('%s', async (model, words) => expectRefusal(await azureRoute(model), undefined, words));

  test('a missing role', async () => {
    const route = await azureRoute('azure:claude-sonnet-5-5');
    route.api.override = () => azureError(401, 'PermissionDenied', 'Principal does not have access to API/Operation.');
    await expectRefusal(route, route.identity, /Give it the role "Foundry User"/);
    expect(route.cloud.tokens.issued).toHaveLength(1);
  });

  test('a resource that takes no keys', async () => {
    const route = await azureRoute();
    route.api.override = () =>
      azureError(403, 'AuthenticationTypeDisabled', 'Key based authentication is disabled for this resource.');
    await expectRefusal(route, { AZURE_OPENAI_API_KEY: RESOURCE_KEY }, /takes no keys\. Unset AZURE_OPENAI_API_KEY/);
  });

  test('a given token that has expired', async () => {
    await expectRefusal(
      await azureRoute(),
      { AZURE_OPENAI_AD_TOKEN: 'old' },
      /Renew AZURE_OPENAI_AD_TOKEN, or unset it/,
    );
  });
});
