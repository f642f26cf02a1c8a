import { encodingOf } from '../config/encodings.ts';
import type { Settings } from '../config/settings.ts';
import { remember } from '../core/collections.ts';
import { once } from '../core/once.ts';
import type { Notice } from '../core/report.ts';
import { decodeFile, sha256, splitLines } from '../core/text.ts';
import { timeAllowance } from '../core/time-limits.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Outline, outlineOf } from '../syntax/outline.ts';
import { type ShownLines, shownLines } from './shown-lines.ts';
import { moduleKeysIn } from './words.ts';

/** One version of a text file. It is masked and parsed when first needed, and only once. */
export interface SourceFile {
  readonly path: string;
  /** To choose which files are worth masking; never to show. */
  unmaskedText(): string;
  /** Its words as names of modules; unmasked, so never to show. */
  moduleKeys(): Promise<ReadonlySet<string>>;
  shown(): Promise<ShownLines>;
  /** As models read them. */
  lines(): Promise<readonly string[]>;
  outline(): Promise<Outline | null>;
  /** False also when the outline cannot tell, as when masking changed the text. */
  parsesCleanly(): Promise<boolean>;
}

export type OpenFile = (path: string, bytes: Uint8Array) => SourceFile;

/** The same path and content give the same `SourceFile`, whether they come from the diff or from a look-up. */
export function fileOpener(
  settings: Settings,
  masker: Masker,
  signal: AbortSignal,
  notify: (notice: Notice) => void,
): OpenFile {
  const inTime = timeAllowance(settings.timeout, signal);
  async function parse(path: string, text: string): Promise<Outline | null> {
    const parsed = await inTime(async () => ({ outline: await outlineOf(path, text) }));
    if (!parsed) notify({ kind: 'parsing-stopped', detail: '' });
    return parsed?.outline ?? null;
  }

  const opened = new Map<string, SourceFile>();
  return (path, bytes) =>
    remember(opened, sha256(path, bytes), () => {
      const unmaskedText = (): string => decodeFile(bytes, encodingOf(settings, path));
      const shown = once(() => shownLines(path, unmaskedText(), masker));
      const lines = async (): Promise<readonly string[]> => (await shown()).code;
      const masked = async (): Promise<string> => `${(await lines()).join('\n')}\n`;
      const outline = once(async () => parse(path, await masked()));
      return {
        path,
        unmaskedText,
        moduleKeys: once(async () => moduleKeysIn(unmaskedText())),
        shown,
        lines,
        outline,
        parsesCleanly: async () =>
          (await masked()) === `${splitLines(unmaskedText()).join('\n')}\n` &&
          (await outline())?.hasSyntaxErrors === false,
      };
    });
}
