/** `main` and `mechanical` groups are the model's. Our code adds the rest, with `other` for the files that are left. */
export const GROUP_KINDS = ['main', 'other', 'mechanical', 'generated', 'already-in-target'] as const;

export interface GuideGroup {
  readonly kind: (typeof GROUP_KINDS)[number];
  readonly title: string;
  /** What changes in these files, in one line; empty in our own groups. */
  readonly summary: string;
  /** A path that ends in `/` stands for the folder's changed files, and occurs only in a very large stored guide. */
  readonly paths: readonly string[];
}

/** A decision in the change that is for a person to accept or not. */
export interface Decision {
  readonly text: string;
  readonly path: string;
}

/** The guide for a human reviewer. What the change does, and why, is the report's `summary`. */
export interface Guide {
  /** In the order to read them. Every changed file is in exactly one. */
  readonly groups: readonly GuideGroup[];
  readonly decisions: readonly Decision[];
  /** The latest push could not be worked into it, though its files are listed. */
  readonly outdated?: true;
}

export function isModelsGroup({ kind }: GuideGroup): boolean {
  return kind === 'main' || kind === 'mechanical';
}

/** Whether a reviewer can pass over the group. */
export function isSetApart({ kind }: GuideGroup): boolean {
  return kind !== 'main' && kind !== 'other';
}
