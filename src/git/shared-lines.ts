import type { Hunk } from '../core/change.ts';

/** A file at a merge base, on a branch and on its target. Lines keep their endings. */
export interface ThreeVersions {
  readonly base: readonly string[];
  readonly branch: readonly string[];
  readonly target: readonly string[];
  readonly baseToBranch: readonly Hunk[];
  readonly baseToTarget: readonly Hunk[];
  readonly branchToTarget: readonly Hunk[];
}

type Version = 'base' | 'branch' | 'target';

/** A line, with its index in each version that has it. */
type Line = { readonly text: string } & Readonly<Record<Version, number | undefined>>;

/** The lines between two that all three versions have. */
type Region = Readonly<Record<Version, readonly Line[]>>;

/** Brackets and blank lines are shared by any two edits. */
const SAYS_SOMETHING = /[\w\x80-\xff]/;

/**
 * The base with the edits that both the branch and the target made. It gains only lines that the target has at that
 * place, and loses only lines that the target lacks. The hunks must have no context.
 */
export function withSharedEdits(versions: ThreeVersions): string[] {
  const { base, branch, target } = alignLines(versions);
  const merged: string[][] = [];
  let from = { base: 0, branch: 0, target: 0 };
  const addRegion = (to: typeof from): void => {
    const region = {
      base: base.slice(from.base, to.base),
      branch: branch.slice(from.branch, to.branch),
      target: target.slice(from.target, to.target),
    };
    merged.push(sharedIn(region).map(({ text }) => text));
    from = { base: to.base + 1, branch: to.branch + 1, target: to.target + 1 };
  };
  for (const [index, line] of base.entries()) {
    if (line.branch === undefined || line.target === undefined || branch[line.branch]?.target !== line.target) continue;
    addRegion({ base: index, branch: line.branch, target: line.target });
    merged.push([line.text]);
  }
  addRegion({ base: base.length, branch: branch.length, target: target.length });
  return merged.flat();
}

function alignLines({ base, branch, target, baseToBranch, baseToTarget, branchToTarget }: ThreeVersions): Region {
  const [branchOfBase, baseOfBranch] = keptLines(baseToBranch, base.length);
  const [targetOfBase, baseOfTarget] = keptLines(baseToTarget, base.length);
  const [targetOfBranch, branchOfTarget] = keptLines(branchToTarget, branch.length);
  return {
    base: base.map((text, at) => ({ text, base: at, branch: branchOfBase.get(at), target: targetOfBase.get(at) })),
    branch: branch.map((text, at) => ({
      text,
      base: baseOfBranch.get(at),
      branch: at,
      target: targetOfBranch.get(at),
    })),
    target: target.map((text, at) => ({
      text,
      base: baseOfTarget.get(at),
      branch: branchOfTarget.get(at),
      target: at,
    })),
  };
}

/** The new index of each old line that a diff keeps, and the reverse. */
function keptLines(hunks: readonly Hunk[], oldLength: number): [Map<number, number>, Map<number, number>] {
  const [forward, back] = [new Map<number, number>(), new Map<number, number>()];
  let [old, now] = [0, 0];
  for (const { oldStart, oldCount, newCount } of [...hunks, { oldStart: oldLength, oldCount: 0, newCount: 0 }]) {
    for (const end = oldCount === 0 ? oldStart : oldStart - 1; old < end; old++, now++) {
      forward.set(old, now);
      back.set(now, old);
    }
    old += oldCount;
    now += newCount;
  }
  return [forward, back];
}

function sharedIn(region: Region): readonly Line[] {
  const { base, branch, target } = region;
  if (isSameText(branch, target)) return branch;
  return isSameText(base, branch) || isSameText(base, target) || !isMostlyOneEdit(region) ? base : interleave(region);
}

function isSameText(a: readonly Line[], b: readonly Line[]): boolean {
  return a.length === b.length && a.every(({ text }, index) => text === b[index]?.text);
}

/** Whether one side's edit is for the most part within the other's. Two unrelated edits of one place share nothing. */
function isMostlyOneEdit({ base, branch, target }: Region): boolean {
  const addedIn = (lines: readonly Line[]): Line[] => lines.filter((line) => line.base === undefined);
  if (addedIn(target).length === 0) {
    return addedIn(branch).length === 0 || base.every((line) => line.target !== undefined || line.branch === undefined);
  }
  const [ours = [], theirs = []] = [branch, target].map((lines) =>
    addedIn(lines).filter(({ text }) => SAYS_SOMETHING.test(text)),
  );
  return ours.filter((line) => line.target !== undefined).length * 2 > Math.min(ours.length, theirs.length);
}

/** The lines that both sides have and, between them, the base's lines that only one side removed. */
function interleave({ base, branch, target }: Region): Line[] {
  const removedByOne = new Set(
    base.filter((line) => (line.branch === undefined) !== (line.target === undefined)).map((line) => line.base),
  );
  const [ours = [], theirs = []] = [branch, target].map((lines) => {
    const gaps: Line[][] = [[]];
    for (const line of lines) {
      if (line.branch !== undefined && line.target !== undefined) gaps.push([]);
      else if (removedByOne.has(line.base)) gaps.at(-1)?.push(line);
    }
    return gaps;
  });
  const common = branch.filter((line) => line.target !== undefined);
  return ours.flatMap((gap, index) => [
    ...[...gap, ...(theirs[index] ?? [])].sort((a, b) => (a.base ?? 0) - (b.base ?? 0)),
    ...common.slice(index, index + 1),
  ]);
}
