import { setImmediate } from 'node:timers/promises';
import { textParts } from '../checks/file-text.ts';
import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { type CodeContext, createCodeContext } from '../context/code-context.ts';
import type { Change, ChangedFile } from '../core/change.ts';
import { ServiceError } from '../core/errors.ts';
import type { Category, Location } from '../core/finding.ts';
import { hasMinifiedName, isLockFile, isTestPath, isVendoredPath } from '../core/path-kinds.ts';
import type { RunScope } from '../core/run-scope.ts';
import type { Severity } from '../core/severity.ts';
import type { OpenChange, Snapshot } from '../core/snapshot.ts';
import { decodeFile } from '../core/text.ts';
import type { EngineWrapper } from '../engines/engine.ts';
import { createGateway, type Gateway } from '../engines/gateway.ts';
import { isNone } from '../engines/model-spec.ts';
import { openLinks } from '../git/links.ts';
import type { GitRemote } from '../git/remote.ts';
import type { Network } from '../http/network.ts';
import type { Run } from '../run/run.ts';
import type { Masker } from '../secrets/masker.ts';

/** All that one review works with. */
export interface ReviewSession {
  readonly source: OpenChange;
  readonly settings: Settings;
  readonly context: CodeContext;
  readonly gateway: Gateway;
  readonly masker: Masker;
  readonly scope: RunScope;
  /** Only estimate: call no model. */
  readonly preview: boolean;
}

/** Something said on the pull request already, by us or by a person who is heard, which must not be posted again. */
export interface RaisedPoint {
  /** A finding's id, or a thread's for a person's comment. */
  readonly id: string;
  readonly by: 'us' | 'person' | 'linter';
  readonly state: 'open' | 'fixed' | 'dismissed';
  /** At today's head, as near as is known; null for a comment on the whole pull request. */
  readonly location: Location | null;
  readonly title: string;
  /** Our advice, or the person's words. */
  readonly text: string;
  /** The code that it was about, where we know it. */
  readonly quote: string | null;
  /** With the quote, this knows a finding of ours again whatever its words. */
  readonly category?: Category;
  /** A point stands in, unverified, only for a finding that is no more serious. So does a linter's, verified or not. */
  readonly severity?: Severity;
  readonly sources?: readonly string[];
  readonly alsoAt?: readonly Location[];
  /** A candidate of ours that did not pass. It is in no report, so it stands in for nothing that does pass. */
  readonly isRejected?: true;
}

/** What earlier runs on the same pull request left behind. */
export interface ReviewHistory {
  /** What has not been reviewed yet, as a diff whose new side is today's head; null to review all of the change. */
  readonly increment: readonly ChangedFile[] | null;
  readonly raised: readonly RaisedPoint[];
  /** What we said the change does, to be brought up to date. */
  readonly summary: string;
}

export interface SessionParts {
  readonly source: OpenChange;
  readonly settings: Settings;
  readonly masker: Masker;
  readonly network: Network;
  readonly scope: Run;
  /** Its token also opens links on the same origin. */
  readonly forgeRemote: GitRemote | null;
  readonly cacheAnswers: boolean;
  readonly preview?: boolean;
  readonly wrapEngine?: EngineWrapper;
}

/** Closing the session leaves `source` open: it belongs to the caller. */
export async function openReview(parts: SessionParts): Promise<ReviewSession & { close(): Promise<void> }> {
  const { source, settings, masker, network, scope, cacheAnswers, preview = false, wrapEngine } = parts;
  await learnFromChange(source.change, settings, masker, scope.signal);
  const mayLookUp = settings.context === 'repo' && !preview && !settings.model.some(isNone);
  if (source.head && mayLookUp) await learnFromSettings(source.head, settings, masker);
  const links = openLinks(settings, parts.forgeRemote, network, scope);
  const gateway = await createGateway(scope, settings, { cacheAnswers, preview, wrapEngine });
  return {
    source,
    settings,
    context: createCodeContext(source, settings, masker, links.roots, scope.signal),
    gateway,
    masker,
    scope,
    preview,
    async close(): Promise<void> {
      await Promise.all([gateway.close(), links.close()]);
    },
  };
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

/** A look-up may show a password to be one only after a prompt that held it has gone, so likely files are read first. */
async function learnFromSettings(head: Snapshot, settings: Settings, masker: Masker): Promise<void> {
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
