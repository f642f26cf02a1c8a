import { setImmediate } from 'node:timers/promises';
import { textParts } from '../checks/file-text.ts';
import { encodingOf } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import type { Change } from '../core/change.ts';
import { ServiceError } from '../core/errors.ts';
import { hasMinifiedName, isLockFile, isTestPath, isVendoredPath } from '../core/path-kinds.ts';
import type { Snapshot } from '../core/snapshot.ts';
import { decodeFile } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';

const MAX_SETTINGS_FILES = 30;
/** The files in which projects usually keep their credentials. */
const HOLDS_CREDENTIALS =
  /(?:^|\/)(?:\.env(?:\.[\w.-]+)?|[\w-]+\.(?:env|tfvars)|\.(?:pgpass|netrc|npmrc|pypirc)|(?:app(?:lication|settings)?|config|settings|database|db|secrets?|credentials|values|(?:docker-)?compose|local_settings|wp-config|web)(?:[.-][\w-]+)?\.(?:ya?ml|json|toml|ini|properties|conf|config|xml|php)|(?:local_)?(?:settings|config|secrets)\.py)$/i;

/** Shows the masker both sides of the change before anything is masked, so that no file's turn comes too early. */
export async function learnFromChange(
  change: Change,
  settings: Settings,
  masker: Masker,
  signal: AbortSignal,
): Promise<void> {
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
export async function learnFromSettings(head: Snapshot, settings: Settings, masker: Masker): Promise<void> {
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
