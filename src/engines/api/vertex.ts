import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Run } from '../../run/run.ts';
import { openLogin, unlessOutage } from '../credentials/login.ts';
import type { Engine } from '../engine.ts';
import { baseUrlFrom, givenValue, readVariable } from '../engine-config.ts';
import { type Cause, cloudFetch, hasOwnAuthorization, withBearer, withHeader } from './cloud-endpoint.ts';

/** What differs between the two publishers. Claude's variables are Anthropic's, and come before Google's. */
const GEMINI = {
  path: 'publishers/google/models',
  method: 'generateContent',
  version: 'v1beta1',
  project: ['GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT', 'ANTHROPIC_VERTEX_PROJECT_ID'],
  location: ['GOOGLE_CLOUD_LOCATION'],
  address: ['GOOGLE_VERTEX_BASE_URL'],
};
const CLAUDE: typeof GEMINI = {
  path: 'publishers/anthropic/models',
  method: 'rawPredict',
  version: 'v1',
  project: ['ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT'],
  location: ['CLOUD_ML_REGION', ...GEMINI.location],
  address: ['ANTHROPIC_VERTEX_BASE_URL', ...GEMINI.address],
};

const MessagesBody = z.looseObject({ model: z.string() });

export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  const { env } = run;
  const publisher = id.startsWith('claude-') ? CLAUDE : GEMINI;
  const where = locationOf(env, publisher.location);
  const address = baseUrlFrom(env, firstGiven(env, publisher.address), `https://${hostOf(where.location)}`);
  const root = /\/v1\w*$/.test(address) ? address : `${address}/${publisher.version}`;
  const named = readVariable(env, ...publisher.project);
  const isGateway = hasOwnAuthorization('vertex', settings, env);
  const login = isGateway ? null : await openLogin({ cloud: 'google', project: named }, settings, run);
  /** The credentials may name the project, which is then known only once they have signed in. */
  async function project(): Promise<string> {
    const found = named ?? (await login?.current())?.project;
    if (found) return found;
    throw new UsageError('vertex: models need GOOGLE_CLOUD_PROJECT, since the credentials name no project. Set it.');
  }
  await project().catch(unlessOutage);

  const send = cloudFetch(run.network, {
    advice: {
      key: login ? 'Check that the Google credentials have roles/aiplatform.user.' : 'Check headers.vertex.',
      address: `Check the model id and ${where.variable}.`,
    },
    causes: causesAt(where, firstGiven(env, publisher.project)),
    login,
    authorize: ({ headers }, grant) =>
      withHeader(withBearer(headers, grant?.secret), 'x-goog-user-project', grant?.quotaProject),
  });
  /** The clients know only their makers' addresses. */
  const fetch: Fetch = async (_, init) => {
    const model = `${publisher.path}/${segment(id)}:${publisher.method}`;
    const url = `${root}/projects/${segment(await project())}/locations/${where.location}/${model}`;
    return send(url, publisher === CLAUDE ? forVertex(init) : init);
  };

  const server = { apiKey: '', baseURL: root, fetch };
  return publisher === CLAUDE
    ? (await import('./anthropic.ts')).claudeEngine(id, server, settings)
    : (await import('./google.ts')).geminiEngine(id, server, settings);
}

/** The first of these variables that is set, else Google's own. */
function firstGiven(env: Environment, names: readonly string[]): string {
  return names.find((name) => givenValue(env, name)) ?? names.find((name) => name.startsWith('GOOGLE_')) ?? '';
}

function locationOf(env: Environment, names: readonly string[]): { variable: string; location: string } {
  const variable = firstGiven(env, names);
  const location = givenValue(env, variable) ?? 'global';
  if (/^(global|us|eu|[a-z]+-[a-z]+\d+)$/.test(location)) return { variable, location };
  throw new UsageError(`${variable} is not a location. Write global, us, eu or a region such as europe-west1.`);
}

function hostOf(location: string): string {
  if (location === 'global') return 'aiplatform.googleapis.com';
  return location.includes('-') ? `${location}-aiplatform.googleapis.com` : `aiplatform.${location}.rep.googleapis.com`;
}

/** A model's version follows an `@`, and an older project's id has a colon. */
function segment(name: string): string {
  return encodeURIComponent(name).replaceAll('%40', '@').replaceAll('%3A', ':');
}

/** Vertex takes the model in the address, and the protocol's version in the body. */
function forVertex(init: RequestInit | undefined): RequestInit {
  const { model: _, ...body } = MessagesBody.parse(JSON.parse(String(init?.body)));
  const headers = new Headers(init?.headers);
  headers.delete('anthropic-version');
  return { ...init, headers, body: JSON.stringify({ ...body, anthropic_version: 'vertex-2023-10-16' }) };
}

function causesAt({ variable, location }: { variable: string; location: string }, project: string): Cause[] {
  return [
    [
      /invalid authentication credentials/,
      'is refused these credentials. Run "gcloud auth application-default login", or check GOOGLE_APPLICATION_CREDENTIALS.',
    ],
    [
      /has not been used in project|API .*is disabled/,
      'needs the Vertex AI API. Run "gcloud services enable aiplatform.googleapis.com".',
    ],
    [/requires billing/, 'needs billing. Link a billing account to the project.'],
    [
      /serviceusage\.|quota project/,
      'cannot be billed to the quota project. Run "gcloud auth application-default set-quota-project PROJECT".',
    ],
    [
      /denied on resource project|Project .* (not found|deleted)|Invalid resource field value/,
      `is asked in a project that does not exist or is closed to this identity. Set ${project} to the project's id.`,
    ],
    [
      /insufficient authentication scopes/,
      "is outside this machine's access scopes. Give it the scope cloud-platform.",
    ],
    [
      /aiplatform\.endpoints\.predict/,
      `may not be called by this identity. Give it roles/aiplatform.user, and check ${project}.`,
    ],
    [
      /not servable in region|not (available|supported) in (the )?(region|location)/,
      `is not served in ${location}. Set ${variable} to a location on its Model Garden page.`,
    ],
    [
      /was not found or your project does not have access|not allowed to use Publisher Model/,
      `is unknown in ${location}, or not enabled for the project. Enable it in Model Garden, and check its id and ${variable}.`,
    ],
    [
      /Quota exceeded for aiplatform.*anthropic/,
      `has no quota left in ${location}. A new project has none for Claude: ask for it under IAM, Quotas.`,
    ],
  ];
}
