import type { LineRange } from '../../core/change.ts';
import { asData, estimateTokens } from '../../core/text.ts';
import { formatPath, numberedLines } from '../numbered-lines.ts';
import { around, lineNumbersIn } from '../ranges.ts';
import type { SourceFile } from '../source-file.ts';

/** A candidate for the related code. */
export interface Snippet {
  readonly file: SourceFile;
  /** The line that matters; when it is already shown, the snippet adds nothing. */
  readonly line: number;
  readonly ranges: readonly LineRange[];
  /** Why it is shown, for the model: "uses total, whose signature changes". */
  readonly reason: string;
  readonly score: number;
}

/** Whether the excerpts already show a line. */
export type IsShown = (path: string, line: number) => boolean;

/** A snippet's score is one of these, times the factors that apply. */
export const WEIGHTS = {
  useOfRemoved: 100,
  callerOfNewSignature: 90,
  calledByChangedLine: 50,
  useOfChangedValue: 35,
  namedOnChangedLine: 30,
  callerOfNewBody: 25,
  calledNearChange: 12,
};

export const FACTORS = {
  /** Applies once for each earlier use of the same name, so that one popular function does not take all the room. */
  repeat: 0.7,
  inTest: 0.4,
};

export const MIN_SCORE = 10;

const LABEL = 'related code';

interface FileSnippets {
  readonly lines: ReadonlySet<number>;
  readonly reasons: ReadonlySet<string>;
  readonly text: string;
}

/** Takes the best snippets that fit, and shows each file's together. */
export async function pack(snippets: readonly Snippet[], isShown: IsShown, maxTokens: number): Promise<string> {
  const ranked = snippets.filter(({ score }) => score >= MIN_SCORE).sort((a, b) => b.score - a.score);
  const byFile = new Map<SourceFile, FileSnippets>();
  let left = maxTokens - estimateTokens(asData(LABEL, ''));
  for (const snippet of ranked) {
    const packed = byFile.get(snippet.file);
    if (isShown(snippet.file.path, snippet.line) || packed?.lines.has(snippet.line)) continue;
    const grown = await withSnippet(packed, snippet, isShown);
    const cost = estimateTokens(`${grown.text}\n\n`) - (packed ? estimateTokens(`${packed.text}\n\n`) : 0);
    if (cost > left) continue;
    left -= cost;
    byFile.set(snippet.file, grown);
  }
  return byFile.size === 0 ? '' : asData(LABEL, [...byFile.values()].map(({ text }) => text).join('\n\n'));
}

async function withSnippet(
  packed: FileSnippets | undefined,
  { file, ranges, reason }: Snippet,
  isShown: IsShown,
): Promise<FileSnippets> {
  const fresh = ranges.flatMap(lineNumbersIn).filter((line) => !isShown(file.path, line));
  const lines = new Set([...(packed?.lines ?? []), ...fresh]);
  const reasons = new Set([...(packed?.reasons ?? []), reason]);
  const shown = [...lines].map((line) => around(line, 0));
  const rows = numberedLines(await file.lines(), shown);
  return { lines, reasons, text: [`${formatPath(file.path)} (${[...reasons].join('; ')})`, ...rows].join('\n') };
}
