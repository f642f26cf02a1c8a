import { posix } from 'node:path';

// Everyone in the company may read its lessons, and every review sends them to a model. A project may be private.

/** All that is known of one project's part in a shared lesson. */
export interface Contribution {
  readonly project: string;
  /** The files of its threads, and the globs of its lessons. */
  readonly paths: readonly string[];
  /** Its lessons, findings and comments. */
  readonly text: string;
}

/** A longer ending may be a name, as in `Dockerfile.customer`. */
const FILE_TYPE = /(?:[._](?:test|spec))?\.(?:[a-z][a-z\d]{0,4}|svelte|gradle|graphql|groovy|properties)$/i;
const KNOWN_BY_NAME = /^(?:Docker|Container|Make|Jenkins|Gem|Rake|Vagrant|Proc)file$/;
/** A name in code or a path. It is ASCII alone, since Japanese puts no space around one. */
const TOKEN = /[\w$@-]+(?:[./\\:]+[\w$@-]+)*/g;
const LOOKS_LIKE_CODE = /[_$@./\\:]|[a-z][A-Z]|[A-Za-z]-?\d/;
const MIN_NAME_LENGTH = 3;

/** A glob for the file's type, which tells nothing of its project; null if it has no type. */
export function typeGlob(path: string): string | null {
  const name = posix.basename(path);
  const type = FILE_TYPE.exec(name.slice(1))?.[0];
  if (type) return `*${type}`;
  return KNOWN_BY_NAME.test(name) ? name : null;
}

/**
 * What a lesson would give away: a project's name or paths, and code or a folder's name that only one of them has. A
 * name that several use, such as a library's, is the company's.
 */
export function privateDetails(lesson: string, contributions: readonly Contribution[]): string[] {
  const paths = contributions.flatMap(({ project, paths }) => [project, ...paths]).map((path) => path.toLowerCase());
  const names = new Set(paths.flatMap((path) => path.split(/[/.*]/)).filter((name) => name.length >= MIN_NAME_LENGTH));
  const texts = contributions.map(({ project, paths, text }) => [project, ...paths, text].join('\n').toLowerCase());
  const isOfOne = (detail: string): boolean => texts.filter((text) => text.includes(detail.toLowerCase())).length === 1;
  const isPath = (token: string): boolean =>
    /[./]/.test(token) && paths.some((path) => `/${path}`.includes(`/${token.toLowerCase()}`));

  const quoted = Array.from(lesson.matchAll(/`([^`]+)`/g), ([, code = '']) => code.match(/[\p{L}\p{N}_$]+/gu) ?? []);
  const tokens = (lesson.match(TOKEN) ?? []).flatMap((token) => [token, ...token.split(/[./\\:]+/)]);
  const suspects = tokens.filter((token) => LOOKS_LIKE_CODE.test(token) || lesson.includes(`${token}(`));
  const words = new Set(tokens.map((token) => token.toLowerCase()));
  const named = [...names].filter((name) =>
    /^[ -~]+$/.test(name) && !name.includes(' ') ? words.has(name) : lesson.toLowerCase().includes(name),
  );
  return [...new Set([...tokens.filter(isPath), ...[...quoted.flat(), ...suspects, ...named].filter(isOfOne)])];
}
