import { mkdir, mkdtemp, rmdir } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { CONFIG_FILES, isConfigFile } from '../config/load.ts';
import { settingsReader } from '../config/repository-layers.ts';
import {
  isFromRepository,
  operatorSettings,
  projectEntries,
  projectOf,
  resolveSettings,
  warningsAbout,
} from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { errorMessage, ServiceError, UsageError } from '../core/errors.ts';
import { once } from '../core/once.ts';
import { loadPrompt } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { answerFormat } from '../engines/answer-format.ts';
import { createGateway } from '../engines/gateway.ts';
import { customHeaders } from '../engines/headers.ts';
import { chooseFinders, isNone, parseModelSpec } from '../engines/model-spec.ts';
import { type Route, watchRoute } from '../engines/route.ts';
import { onStatus } from '../forges/client.ts';
import { commentObstacle, type Forge, type PullRequest, type TicketReference } from '../forges/forge.ts';
import { openJira } from '../forges/jira.ts';
import { loadForge } from '../forges/registry.ts';
import { Git } from '../git/git.ts';
import { listPaths } from '../git/names.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { Run } from '../run/run.ts';
import { rememberForge } from './find-forge.ts';
import { runFor, runForPullRequest, runInClone } from './project-layers.ts';
import { findAddress, newestNumber, type Target, withLocalRules } from './read-rules.ts';
import { targetBranchSettings } from './review-remote.ts';

const MIN_GIT_VERSION = '2.32';
const MAX_TICKETS_TRIED = 3;
const FIRST_TICKET: TicketReference = { key: '#1', project: null, number: 1, closes: false };

export interface Diagnosis {
  readonly topic: string;
  /** The result. `warning` means that it works with a caveat, or could not be checked. */
  readonly status: 'ok' | 'warning' | 'misconfigured' | 'unreachable';
  /** What was found and, for a failure, its fix. */
  readonly text: string;
}

/** Checks all that a review needs, and posts nothing. */
export async function* examine(run: Run, target: Target): AsyncIterable<Diagnosis> {
  yield* orFailure('Git', examineGit(run), run);
  yield* orFailure('Folders', examineFolders(run), run);
  yield* orFailure('Settings', examineSettings(run, target.directory), run);
  const address = once(() => findAddress(run, target));
  yield* orFailure('Forge', examineForge(run, target, address), run);
  // The project's entries may name other tickets and models. Why it was not found has just been said.
  const found = projectEntries(run.layers).length > 0 ? await address().catch(() => null) : null;
  const own = found ? runFor(run, found.project) : run;
  yield* orFailure('Jira', examineJira(own), run);
  yield* orFailure('Model', examineModels(own), run);
}

async function* examineGit(run: Run): AsyncIterable<Diagnosis> {
  const answer = await Git.at(run.cwd, run.cwd, run).text(['version']);
  const version = /\d+(?:\.\d+)+/.exec(answer)?.[0] ?? answer.trim();
  if (version.localeCompare(MIN_GIT_VERSION, 'en', { numeric: true }) < 0) {
    throw new UsageError(`Version ${version} is too old. Install git ${MIN_GIT_VERSION} or later.`);
  }
  yield { topic: 'Git', status: 'ok', text: `Version ${version}.` };
}

/** Reports only a folder that cannot be written, as in a container with a read-only root. */
async function* examineFolders(run: Run): AsyncIterable<Diagnosis> {
  const { cacheDir } = operatorSettings(run.layers);
  const [temporary, cache] = await Promise.all([writeFault(tmpdir()), writeFault(cacheDir, { create: true })]);
  if (temporary !== null) {
    const text = `Cannot write to the temporary folder ${tmpdir()} (${temporary}). Set TMPDIR to another.`;
    yield { topic: 'Folders', status: 'misconfigured', text };
  }
  if (cache !== null) {
    const text = `Cannot write to ${cacheDir} (${cache}), so every run fetches all that it needs. Pass another --cache-dir.`;
    yield { topic: 'Folders', status: 'warning', text };
  }
}

async function writeFault(folder: string, { create = false } = {}): Promise<string | null> {
  try {
    if (create) await mkdir(folder, { recursive: true, mode: 0o700 });
    await rmdir(await mkdtemp(join(folder, 'secondlook-')));
    return null;
  } catch (error) {
    return errorMessage(error).replace(/,.*/s, '');
  }
}

/** Checks the settings that a local review here would read, with every folder's. */
async function* examineSettings(given: Run, directory: string): AsyncIterable<Diagnosis> {
  const topic = 'Settings';
  const { run, shared } = await runInClone(given, directory);
  const layers = await withLocalRules(run, directory, async (rules) =>
    settingsReader(run.layers, rules, shared).layers({ paths: (await rules.paths()).filter(isConfigFile) }),
  ).catch((error: unknown) => (error instanceof ServiceError ? error : Promise.reject(error)));
  if (layers instanceof ServiceError) {
    // A pull request's review fetches with the forge's token, which is tried further on.
    return yield { topic, status: 'warning', text: `A local review here would fail. ${layers.message}` };
  }
  const files = layers.flatMap((layer) => (isFromRepository(layer) && !layer.mistake ? (layer.file ?? []) : []));
  const valid = `${listPaths(files)} ${files.length === 1 ? 'is' : 'are'} valid.`;
  yield {
    topic,
    status: 'ok',
    text: files.length > 0 ? valid : `There is no ${CONFIG_FILES[0]} here, so the defaults apply.`,
  };
  const project = projectOf(layers);
  if (project !== null && projectEntries(layers).length > 0) {
    const matching = layers.flatMap(({ match }) => match?.join(', ') ?? []);
    yield { topic, status: 'ok', text: `Entries of projects that match ${project}: ${matching.join('; ') || 'none'}.` };
  }
  for (const { mistake } of layers) if (mistake) yield { topic, status: 'misconfigured', text: mistake };
  const notices = resolveSettings(layers).notices.filter(({ kind }) => kind !== 'settings-invalid');
  const texts = notices.map(({ kind, detail }) => `${messagesFor('en').notice[kind]}: ${detail}.`);
  for (const text of [...warningsAbout(run.layers), ...texts]) yield { topic, status: 'warning', text };
}

/** Checks the token on a pull request, since forges tell its rights only there. A project's newest one will do. */
async function* examineForge(
  run: Run,
  target: Target,
  find: () => ReturnType<typeof findAddress>,
): AsyncIterable<Diagnosis> {
  run.progress({ kind: 'step', text: 'Asking the forge' });
  const address = await find();
  if (address === null) {
    return yield {
      topic: 'Forge',
      status: 'warning',
      text: "Not checked: there is no remote here. Give a project's URL.",
    };
  }
  const definition = await loadForge(address.kind);
  const project = await definition.connect(address, run.network.fetch, run);
  const number = address.number ?? (await newestNumber(project));
  const where = `${address.project} on ${definition.displayName} (${address.baseUrl})`;
  // A forge is remembered only once an answer has shown that it is what it was taken for.
  if (number === null) {
    await rememberForge(run, address, target.directory);
    const text = `The token reads ${where}. Its right to comment shows only on a pull request: open one, and run this again.`;
    return yield { topic: 'Token', status: 'warning', text };
  }
  const forge = project.pullRequest(number);
  const access = await forge.access();
  await rememberForge(run, address, target.directory);
  const { self, threadsBlockMerge } = access;
  const cannotComment = await commentObstacle(forge, access);
  yield { topic: 'Forge', status: 'ok', text: `${where}, tried on pull request ${number}.` };
  yield cannotComment === null
    ? { topic: 'Token', status: 'ok', text: `It comments as ${self.login}.` }
    : { topic: 'Token', status: 'misconfigured', text: `It belongs to ${self.login}. ${cannotComment}` };
  const pullRequest = await forge.pullRequest();
  const settings = await targetBranchSettings(
    await runForPullRequest(run, definition, address, forge),
    forge,
    pullRequest,
  );
  yield {
    topic: 'Code',
    status: 'ok',
    text: `Git fetches ${pullRequest.targetBranch}, and the settings there are valid.`,
  };
  yield { topic: 'Merges', ...aboutThreads(threadsBlockMerge, settings) };
  yield* orWarning('Builds', examineBuilds(forge, pullRequest), run);
  if (settings.tickets && access.capabilities.tickets)
    yield* orWarning('Tickets', examineTickets(forge, pullRequest), run);
  if (settings.tickets && settings.jiraUrl !== null && access.isPublic !== false && !settings.restrictedTickets) {
    const text = `Anyone may be able to read ${address.project}, so its reviews read nothing from Jira. To allow it, pass --restricted-tickets.`;
    yield { topic: 'Jira', status: 'warning', text };
  }
}

async function* examineBuilds(forge: Forge, pullRequest: PullRequest): AsyncIterable<Diagnosis> {
  await forge.failedChecks(pullRequest);
  yield { topic: 'Builds', status: 'ok', text: 'The token reads which checks failed.' };
}

/** Tries the project's own tickets that the pull request names, and else its first, since no forge lists the right. */
async function* examineTickets(forge: Forge, pullRequest: PullRequest): AsyncIterable<Diagnosis> {
  const named = [...(await forge.linkedTickets(pullRequest)), ...forge.ticketsNamedIn(pullRequest.description)];
  const own = named.filter(({ project }) => project === null).slice(0, MAX_TICKETS_TRIED);
  for (const reference of [...own, FIRST_TICKET]) {
    const ticket = await forge.ticket(reference).catch(onStatus([404, 410], null));
    if (ticket) return yield { topic: 'Tickets', status: 'ok', text: `The token reads ${reference.key}.` };
  }
  const text = `Not checked: pull request ${pullRequest.number} names none that the token can see. Give the URL of one that closes a ticket.`;
  yield { topic: 'Tickets', status: 'warning', text };
}

async function* examineJira(run: Run): AsyncIterable<Diagnosis> {
  const settings = operatorSettings(run.layers);
  const jira = settings.tickets ? openJira(settings, run.network.fetch, run) : null;
  if (jira === null) return;
  run.progress({ kind: 'step', text: 'Asking Jira' });
  const text = `It shows ${settings.jiraProjects.join(', ')} to ${await jira.check()}.`;
  yield { topic: 'Jira', status: 'ok', text };
}

function aboutThreads(threadsBlockMerge: boolean | null, { resolveOnPost }: Settings): Omit<Diagnosis, 'topic'> {
  if (threadsBlockMerge === false) return { status: 'ok', text: 'Open threads do not block merges.' };
  if (threadsBlockMerge === null) {
    const text = 'The forge does not tell whether open threads block merges. If they do, set resolveOnPost: always.';
    return { status: 'warning', text };
  }
  return resolveOnPost === 'never'
    ? {
        status: 'warning',
        text: 'Open threads block merges, and ours stay open. Set resolveOnPost: auto so that they never block.',
      }
    : {
        status: 'ok',
        text: 'Open threads block merges, so ours are posted resolved, which the token must have the right to do.',
      };
}

async function* examineModels(run: Run): AsyncIterable<Diagnosis> {
  const { model, verifyModel, fallbackModel } = operatorSettings(run.layers);
  const finders = chooseFinders(model, run, false);
  if (model.some(isNone)) return yield { topic: 'Model', status: 'warning', text: 'None, so only the checks run.' };
  if (finders.length === 0) {
    throw new UsageError("None is configured. Set a provider's key such as ANTHROPIC_API_KEY, or pass --model.");
  }
  for (const spec of new Set([...finders, verifyModel, fallbackModel])) {
    if (spec !== null && !isNone(spec)) yield* orFailure('Model', examineModel(run, spec), run);
  }
}

/** Asks one model, with no fallback and no cache, so that neither hides a fault. */
async function* examineModel(run: Run, spec: string): AsyncIterable<Diagnosis> {
  const settings = { ...operatorSettings(run.layers), model: [spec], verifyModel: null, fallbackModel: null };
  const watched = watchRoute(run.network, run.env);
  const gateway = await createGateway({ ...run, network: watched.network }, settings, { cacheAnswers: false });
  try {
    for (const model of gateway.finders) {
      run.progress({ kind: 'step', text: `Asking ${model.name}` });
      const format = answerFormat(z.object({ reasoning: z.string().optional(), reply: z.string() }));
      const parts = [{ role: 'user', text: loadPrompt('doctor') }] as const;
      const failure = await gateway.ask({ task: 'answer', phase: 'other', model, parts, format }).then(
        () => null,
        (error: unknown) => diagnose('Model', error, run),
      );
      const route = watched.route(customHeaders(parseModelSpec(spec).kind, settings, run.env));
      if (failure)
        yield route ? { ...failure, text: `${failure.text} The call carried ${route.credentials}.` } : failure;
      else
        yield { topic: 'Model', status: 'ok', text: `${model.name} answers.${route ? ` ${aboutRoute(route)}` : ''}` };
    }
  } finally {
    await gateway.close();
  }
}

function aboutRoute({ address, credentials, isStreamed }: Route): string {
  const form = isStreamed ? 'and streams' : "but does not stream, so a gateway's time limit may cut a long call";
  return `It is called at ${address} with ${credentials}, ${form}.`;
}

/** Turns an error into a diagnosis, so that it ends its own group of checks and no other. */
async function* orFailure(topic: string, checks: AsyncIterable<Diagnosis>, scope: RunScope): AsyncIterable<Diagnosis> {
  try {
    yield* checks;
  } catch (error) {
    yield diagnose(topic, error, scope);
  }
}

/** The same for what a review can do without. */
async function* orWarning(topic: string, checks: AsyncIterable<Diagnosis>, scope: RunScope): AsyncIterable<Diagnosis> {
  for await (const diagnosis of orFailure(topic, checks, scope)) {
    const hasFailed = diagnosis.status !== 'ok' && diagnosis.status !== 'warning';
    yield hasFailed ? { topic, status: 'warning', text: `Reviews go without them. ${diagnosis.text}` } : diagnosis;
  }
}

function diagnose(topic: string, error: unknown, scope: RunScope): Diagnosis {
  scope.signal.throwIfAborted();
  const text = errorMessage(error);
  return error instanceof UsageError
    ? { topic, status: 'misconfigured', text }
    : { topic, status: 'unreachable', text: withAdvice(text) };
}

/** Adds general advice, unless the message has a second sentence, which is its own fix. */
function withAdvice(message: string): string {
  if (/\. [A-Z]/.test(message)) return message;
  return `${message.replace(/\.$/, '')}. Check that it is running, its address, HTTPS_PROXY and --ca-file.`;
}
