import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import type { Environment } from '../../core/run-scope.ts';
import type { Fetch } from '../../http/network.ts';
import type { Run } from '../../run/run.ts';
import { openLogin } from '../credentials/login.ts';
import { type Engine, type EngineReply, ModelError } from '../engine.ts';
import { givenValue, parseBaseUrl, readVariable } from '../engine-config.ts';
import { chatCompletionsEngine } from './chat-completions.ts';
import { type Cause, cloudFetch, hasOwnAuthorization, withBearer, withHeader } from './cloud-endpoint.ts';

/** A deployment's name cannot hold a slash, so this marks Claude under a name that does not say so. */
const CLAUDE_PREFIX = 'anthropic/';
const KEYS = ['AZURE_OPENAI_API_KEY', 'AZURE_API_KEY'];
const AZURE_HOST = /\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)$/;

interface Resource {
  readonly root: string;
  /** The variable that names it. */
  readonly variable: string;
  /** The variables that may hold its key. */
  readonly keys: readonly string[];
}

/** Foundry serves Claude only in Anthropic's protocol. Every other kind of deployment serves chat completions. */
export async function createEngine(id: string, settings: Settings, run: Run): Promise<Engine> {
  if (id.startsWith(CLAUDE_PREFIX)) return messagesEngine(id.slice(CLAUDE_PREFIX.length), settings, run);
  if (!/claude/i.test(id)) return chatEngine(id, settings, run);
  const { root, keys } = claudeResource(run.env);
  const messages = await messagesEngine(id, settings, run);
  const mayBeGateway = keys.includes('AZURE_OPENAI_API_KEY') && !AZURE_HOST.test(new URL(root).hostname);
  return mayBeGateway ? orElse(messages, () => chatEngine(id, settings, run)) : messages;
}

async function chatEngine(deployment: string, settings: Settings, run: Run): Promise<Engine> {
  const resource = azureResource(run.env, 'openai');
  const version = readVariable(run.env, 'AZURE_OPENAI_API_VERSION');
  const address = version
    ? {
        baseURL: `${resource.root}/openai/deployments/${encodeURIComponent(deployment)}`,
        queryParams: { 'api-version': version },
      }
    : { baseURL: `${resource.root}/openai/v1` };
  const wrongProtocol = `serves no chat completions. If it is Claude, write azure:${CLAUDE_PREFIX}${deployment}.`;
  const protocol = {
    keyHeader: 'api-key',
    service: 'cognitiveservices',
    role: 'Cognitive Services OpenAI User',
    wrongProtocol,
  };
  const fetch = await resourceFetch(resource, protocol, settings, run);
  const server = { ...address, headers: {}, fetch, tokenParameter: 'max_completion_tokens' } as const;
  return chatCompletionsEngine(deployment, server, settings);
}

async function messagesEngine(deployment: string, settings: Settings, run: Run): Promise<Engine> {
  const resource = claudeResource(run.env);
  const wrongProtocol = `is not served as Claude. Check that ${resource.variable} names a Foundry resource, and that the deployment is Claude.`;
  const protocol = { keyHeader: 'x-api-key', service: 'ai', role: 'Foundry User', wrongProtocol };
  const fetch = await resourceFetch(resource, protocol, settings, run);
  const server = { apiKey: '', baseURL: `${resource.root}/v1`, fetch };
  return (await import('./anthropic.ts')).claudeEngine(deployment, server, settings);
}

/** A gateway at Azure's address may serve Claude as chat completions, and have no route for Anthropic's protocol. */
function orElse(first: Engine, connectSecond: () => Promise<Engine>): Engine {
  let engine = first;
  let second: Promise<Engine> | undefined;
  let hasAnswered = false;
  return {
    needsSchemaInPrompt: () => engine.needsSchemaInPrompt?.() === true,
    async generate(request): Promise<EngineReply> {
      const used = engine;
      try {
        const reply = await used.generate(request);
        hasAnswered = true;
        return reply;
      } catch (error) {
        if (used !== first || hasAnswered || !(error instanceof ModelError) || !lacksRoute(error)) throw error;
        second ??= connectSecond();
        engine = await second;
        return engine.generate(request);
      }
    },
  };
}

function lacksRoute({ message }: ModelError): boolean {
  return /HTTP 40[45] /.test(message) && !/deployment .*does not exist/i.test(message);
}

/** Anthropic's variables name a resource for Claude alone, which is not sent the other's key. */
function claudeResource(env: Environment): Resource {
  const keys = ['ANTHROPIC_FOUNDRY_API_KEY'];
  const variable = 'ANTHROPIC_FOUNDRY_BASE_URL';
  const address = readVariable(env, variable)?.replace(/\/v1(\/messages)?\/?$/, '');
  if (address) {
    const root = parseBaseUrl(address, variable);
    return { root: root === new URL(root).origin ? `${root}/anthropic` : root, variable, keys };
  }
  const resource =
    namedResource(env, 'ANTHROPIC_FOUNDRY_RESOURCE', 'services.ai', keys) ?? azureResource(env, 'services.ai');
  return { ...resource, root: `${resource.root}/anthropic`, keys: [...new Set([...keys, ...resource.keys])] };
}

function azureResource(env: Environment, domain: string): Resource {
  const variable = 'AZURE_OPENAI_ENDPOINT';
  // The portal shows a whole request address, or a Foundry project's, which people paste as it is.
  const address = readVariable(env, variable)?.replace(
    /(?<=[^/])\/(openai|anthropic|api\/projects|models)([/?].*)?$/,
    '',
  );
  if (address) return { root: parseBaseUrl(address, variable), variable, keys: KEYS };
  const resource = namedResource(env, 'AZURE_RESOURCE_NAME', domain, KEYS);
  if (resource) return resource;
  throw new UsageError(`azure: models need ${variable}, such as https://NAME.${domain}.azure.com.`);
}

function namedResource(env: Environment, variable: string, domain: string, keys: readonly string[]): Resource | null {
  const name = readVariable(env, variable);
  if (!name) return null;
  if (/^[a-z\d-]+$/i.test(name)) return { root: `https://${name}.${domain}.azure.com`, variable, keys };
  throw new UsageError(`${variable} takes only the resource's name. Give a whole address in AZURE_OPENAI_ENDPOINT.`);
}

interface Protocol {
  readonly keyHeader: string;
  /** The first word of the audience that an Entra token must have. */
  readonly service: string;
  readonly role: string;
  /** The diagnosis for a deployment that speaks the other protocol. */
  readonly wrongProtocol: string;
}

/** A given token comes first, then a key or the operator's header, then whatever identity Entra finds. */
async function resourceFetch(resource: Resource, protocol: Protocol, settings: Settings, run: Run): Promise<Fetch> {
  const { env } = run;
  const variable = ['AZURE_OPENAI_AD_TOKEN', ...resource.keys].find((name) => givenValue(env, name));
  const secret = variable && readVariable(env, variable);
  const isKey = resource.keys.some((name) => name === variable);
  const source = variable ?? (hasOwnAuthorization('azure', settings, env) ? 'headers.azure' : undefined);
  const cloud = AZURE_HOST.exec(new URL(resource.root).hostname)?.[2] ?? 'com';
  const scope = `https://${protocol.service}.azure.${cloud}/.default`;
  return cloudFetch(run.network, {
    advice: {
      key: source ? `Check ${source}.` : `Check that the Entra identity has the role "${protocol.role}".`,
      address: `Check the deployment's name and ${resource.variable}.`,
    },
    causes: causesOf(resource, protocol, source),
    login: source ? null : await openLogin({ cloud: 'azure', scope }, settings, run),
    authorize: ({ headers }, grant) =>
      isKey ? withHeader(headers, protocol.keyHeader, secret) : withBearer(headers, grant?.secret ?? secret),
  });
}

function causesOf({ variable }: Resource, { role, wrongProtocol }: Protocol, source: string | undefined): Cause[] {
  const stale = source
    ? `Renew ${source}, or unset it so that Secondlook signs in.`
    : 'Check AZURE_TENANT_ID and AZURE_AUTHORITY_HOST.';
  return [
    [
      /API is currently not supported|operation does not work with the specified model|requested operation is unsupported/i,
      wrongProtocol,
    ],
    [
      /deployment .*does not exist/i,
      `is not deployed in this resource. Give the deployment's name, not the model's, and check ${variable}.`,
    ],
    [
      /lacks the required data action|does not have access to API/,
      `may not be called by this identity. Give it the role "${role}" on the resource.`,
    ],
    [
      /Key based authentication is disabled/i,
      `takes no keys. Unset ${source}, so that Secondlook signs in with Entra.`,
    ],
    [/does not match resource tenant/, "belongs to another tenant. Set AZURE_TENANT_ID to the resource's."],
    [/Access token is missing, invalid/, `is refused this token. ${stale}`],
    [
      /Virtual Network\/Firewall|Public access is disabled/,
      "is closed to this machine's address. Check the resource's networking.",
    ],
    [/ENOTFOUND/, `is at an address that does not resolve. Check ${variable}.`],
  ];
}
