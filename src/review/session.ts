import { setImmediate } from 'node:timers/promises';
import { textParts } from '../checks/file-text.ts';
import type { LinterReport } from '../checks/sarif-import.ts';
import { guardsSharedTexts, withoutSharedTexts } from '../config/documents.ts';
import { encodingOf } from '../config/globs.ts';
import { pathsOf, type SettingsReader, settingsOf, settingsReader } from '../config/repository-layers.ts';
import { allowsLookUps, operatorSettings, type ResolvedSettings, warningsAbout } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import { type CodeContext, createCodeContext } from '../context/code-context.ts';
import { outlineAhead } from '../context/read-ahead.ts';
import type { Change } from '../core/change.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import { hasMinifiedName, isLockFile, isTestPath, isVendoredPath } from '../core/path-kinds.ts';
import { NO_PURPOSE, type Purpose } from '../core/purpose.ts';
import type { Notice } from '../core/report.ts';
import type { OpenChange, Snapshot } from '../core/snapshot.ts';
import { decodeFile } from '../core/text.ts';
import type { Budget } from '../engines/budget.ts';
import type { EngineWrapper } from '../engines/engine.ts';
import { createGateway, type Gateway } from '../engines/gateway.ts';
import { isNone } from '../engines/model-spec.ts';
import type { Model } from '../engines/models.ts';
import { openLinks } from '../git/links.ts';
import type { GitRemote } from '../git/remote.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';
import type { OutlineThread } from '../syntax/outline-thread.ts';

/** A session is one change opened for review, with its settings, its code and its models. */
export interface ReviewSession extends Run {
  readonly source: OpenChange;
  readonly change: Change;
  readonly settings: Settings;
  readonly purpose: Purpose;
  readonly context: CodeContext;
  readonly gateway: Gateway;
  /** The models that read the change. With none, no model is asked anything. */
  readonly finders: readonly Model[];
  /** Only estimate: call no model. */
  readonly preview: boolean;
  /** The SARIF reports, where they were read before the session opened. Otherwise the review reads them. */
  readonly linterReports?: readonly LinterReport[];
  /** What opening the review had to say. */
  readonly notices: readonly Notice[];
  close(): Promise<void>;
}

export interface SessionOptions {
  /** The repository's settings files, where the caller has begun to read them. Otherwise they are the source's rules. */
  readonly reader?: SettingsReader;
  /** Changes the settings once they are read. */
  adjust?(settings: ResolvedSettings): ResolvedSettings;
  /** Whether anyone at all may be able to read the comments. */
  readonly isPublic?: boolean;
  readonly preview?: boolean;
  /** Leaves the models unasked, as past a spending ceiling. The checks cost nothing, so they go on. */
  readonly checksOnly?: boolean;
  /** Whether the `cache` setting applies. Only a local review keeps answers on disk. */
  readonly mayCacheAnswers?: boolean;
  /** Whether a second core may parse the change. It shortens the wait, and takes more memory. */
  readonly mayUseThread?: boolean;
  /** Whether the change comes from someone who may not read what our token can. Asked only where it matters. */
  isFromOutsider?(): Promise<boolean>;
  /** The forge's remote, whose token also opens links on the same origin. */
  readonly forgeRemote?: GitRemote;
  readonly wrapEngine?: EngineWrapper;
  /** A budget that several reviews share. */
  readonly budget?: Budget;
}

/** No model can be connected. Thrown before anything is written, so a job without secrets can go on with the checks. */
export class NoModelError extends UsageError {}

/** The one place that opens a review. The session owns `source` from here on, and a failure to open closes it too. */
export async function openReview(run: Run, given: OpenChange, options: SessionOptions = {}): Promise<ReviewSession> {
  const { masker, network, signal } = run;
  const { preview = false, forgeRemote = null, wrapEngine, budget } = options;
  let thread: OutlineThread | null = null;
  try {
    const loaded = await readSettings(run, given, options);
    // Our token may open repositories that an outsider cannot read, and a model can be talked into quoting them.
    const closesLinks =
      options.isFromOutsider && (await leadsElsewhere(given, loaded)) && (await options.isFromOutsider());
    const source = closesLinks ? withoutSubmodules(given) : given;
    const settings = closesLinks ? { ...loaded, link: [] } : loaded;

    const mayLookUp = allowsLookUps(settings, source.change.files) && !preview && !asksForNoModel(settings);
    if (mayLookUp && options.mayUseThread) thread = outlineAhead(source.change, settings);
    await learnFromChange(source.change, settings, masker, signal);
    if (source.head && mayLookUp) await learnFromSettingsFiles(source.head, settings, masker);

    const links = openLinks(settings, forgeRemote, network, run);
    const cacheAnswers = options.mayCacheAnswers === true && settings.cache;
    const gateway = await createGateway(run, settings, { cacheAnswers, preview, wrapEngine, budget }).catch(
      (error: unknown) => {
        throw error instanceof UsageError ? new NoModelError(error.message) : error;
      },
    );
    return {
      ...run,
      source,
      change: source.change,
      settings,
      purpose: NO_PURPOSE,
      context: createCodeContext(source, settings, masker, links.roots, signal, thread),
      gateway,
      finders: options.checksOnly ? [] : gateway.finders,
      preview,
      // The notice names no repository, since private names are not for an outsider either.
      notices: [...(closesLinks ? [{ kind: 'links-closed', detail: '' } as const] : []), ...settings.notices],
      async close(): Promise<void> {
        await Promise.all([gateway.close(), links.close(), thread?.close()]).finally(() => given.close());
      },
    };
  } catch (error) {
    await Promise.all([given.close(), thread?.close()]);
    throw error;
  }
}

/** The settings for this change and for those who will read its review. */
async function readSettings(run: Run, source: OpenChange, options: SessionOptions): Promise<ResolvedSettings> {
  const { reader = settingsReader(run.layers, source.rules), adjust = (read: ResolvedSettings) => read } = options;
  const paths = pathsOf(source.change.files);
  // At any context level a model can be shown a file outside the change: one that the last push took out of it.
  const layers = await reader.layers({ paths, guardsEverywhere: !asksForNoModel(operatorSettings(run.layers)) });
  for (const text of warningsAbout(await reader.layers({ paths }))) run.progress({ kind: 'warning', text });
  const withholds = guardsSharedTexts(layers) && (options.isPublic || (await options.isFromOutsider?.()));
  return adjust(settingsOf(withholds ? withoutSharedTexts(layers) : layers));
}

export function asksForNoModel(settings: Settings): boolean {
  return settings.model.some(isNone);
}

async function leadsElsewhere(source: OpenChange, settings: Settings): Promise<boolean> {
  return (
    settings.link.length > 0 ||
    (allowsLookUps(settings, source.change.files) && (await source.roots()).some(({ kind }) => kind === 'submodule'))
  );
}

function withoutSubmodules(source: OpenChange): OpenChange {
  return { ...source, roots: async () => (await source.roots()).filter(({ kind }) => kind !== 'submodule') };
}

const MAX_SETTINGS_FILES = 30;
/** The files in which projects usually keep their credentials. */
const HOLDS_CREDENTIALS =
  /(?:^|\/)(?:\.env(?:\.[\w.-]+)?|[\w-]+\.(?:env|tfvars)|\.(?:pgpass|netrc|npmrc|pypirc)|(?:app(?:lication|settings)?|config|settings|database|db|secrets?|credentials|values|(?:docker-)?compose|local_settings|wp-config|web)(?:[.-][\w-]+)?\.(?:ya?ml|json|toml|ini|properties|conf|config|xml|php)|(?:local_)?(?:settings|config|secrets)\.py)$/i;

/** Shows the masker both sides of the change before anything is masked, so that no file's turn comes too early. */
async function learnFromChange(change: Change, settings: Settings, masker: Masker, signal: AbortSignal): Promise<void> {
  masker.learn(null, `${change.title}\n\n${change.description}`);
  for (const file of change.files) {
    if ([isLockFile, hasMinifiedName, isVendoredPath].some((is) => is(file.path))) continue;
    for (const [side, path] of [
      ['new', file.path],
      ['old', file.oldPath],
    ] as const) {
      for (const { firstLine, text } of textParts(file, side, settings)) masker.learn(path, text, firstLine > 1);
    }
    // Signals, lock renewals and the service's other jobs are heard between files.
    await setImmediate();
    signal.throwIfAborted();
  }
}

/** Shows the masker the likely files of credentials, since a look-up might reveal a password only after it was sent. */
async function learnFromSettingsFiles(head: Snapshot, settings: Settings, masker: Masker): Promise<void> {
  const depth = (path: string): number => path.split('/').length;
  try {
    const paths = (await head.paths())
      .filter((path) => HOLDS_CREDENTIALS.test(path) && !isTestPath(path) && !isVendoredPath(path))
      .sort((a, b) => depth(a) - depth(b));
    for (const [path, bytes] of await head.read(paths.slice(0, MAX_SETTINGS_FILES))) {
      masker.learn(path, decodeFile(bytes, encodingOf(settings, path)));
    }
  } catch (error) {
    // What cannot be fetched cannot be looked up either.
    if (!(error instanceof ServiceError)) throw error;
  }
}
