import * as z from 'zod';
import { errorMessage } from '../core/errors.ts';

// The types of settings and options. They are lenient, because flags and variables arrive as text, and people write
// `Major` or leave the brackets off a list of one.

export const text = z.preprocess(
  (value) => (typeof value === 'number' ? String(value) : value),
  z
    .string({ error: ({ input }) => (input === undefined ? 'is missing' : 'must be text') })
    .trim()
    .min(1, 'must not be empty'),
);

export function choice<const Values extends readonly [string, ...string[]]>(values: Values): z.ZodType<Values[number]> {
  return z.preprocess(
    (value) => (typeof value === 'string' ? value.trim().toLowerCase() : value),
    z.enum(values, `must be one of ${values.join(', ')}`),
  );
}

function numeric(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess(
    (value) => (typeof value === 'string' && value.trim() !== '' ? Number(value.replaceAll('_', '')) : value),
    schema,
  );
}

export function wholeNumber(min: number, max?: number): z.ZodType<number> {
  const error = `must be a whole number ${max === undefined ? `of ${min} or more` : `from ${min} to ${max}`}`;
  const number = z.number(error).int(error).min(min, error);
  return numeric(max === undefined ? number : number.max(max, error));
}

export const amount = numeric(z.number('must be a number such as 2.5').min(0, 'must not be negative'));

/** A duration. It has a maximum because Node's timers overflow past 24 days. */
export const seconds = numeric(
  z.number('must be a number of seconds').positive('must be more than 0').max(2_000_000, 'must be at most 2000000'),
);

/** A port to listen on. Kubernetes sets `SECONDLOOK_PORT=tcp://...` in every pod once a Service has our name. */
export const port = z.preprocess(
  (value) => (String(value).startsWith('tcp://') ? undefined : value),
  wholeNumber(0, 65535).optional(),
);

export const onOrOff = z.preprocess((value) => {
  if (/^(true|yes|on|1)$/i.test(String(value))) return true;
  return /^(false|no|off|0)$/i.test(String(value)) ? false : value;
}, z.boolean('must be true or false'));

export const autoAlwaysOrNever = z.preprocess(
  (value) => ({ true: 'always', false: 'never' })[String(value)] ?? value,
  choice(['auto', 'always', 'never']),
);

export function listOf<Item>(item: z.ZodType<Item>): z.ZodType<readonly Item[]> {
  return z.preprocess(
    (value) => (value === undefined || Array.isArray(value) ? value : [value]),
    z.array(item, 'is missing'),
  );
}

export function mapOf<Item>(item: z.ZodType<Item>): z.ZodType<Readonly<Record<string, Item>>> {
  return z.record(z.string(), item);
}

export const headers: z.ZodType<Readonly<Record<string, string>>> = z.record(
  z.string(),
  z.preprocess((value) => (typeof value === 'boolean' ? String(value) : value), text),
  'must be the headers of one provider, each as Name: value',
);

type Entry<Shape extends z.ZodRawShape> = z.ZodType<Readonly<z.output<z.ZodObject<Shape>>>>;

export function entry<Shape extends z.ZodRawShape>(shape: Shape): Entry<Shape> {
  return z.strictObject(shape, `must have the keys ${Object.keys(shape).join(', ')}`);
}

/** An entry that may be written as its `text` alone. */
export function entryOrText<Shape extends z.ZodRawShape>(shape: Shape): Entry<Shape> {
  return z.preprocess((value) => (typeof value === 'string' ? { text: value } : value), entry(shape));
}

export function switches<Name extends string>(keys: readonly Name[]): z.ZodType<{ readonly [Key in Name]?: boolean }> {
  return entry(Object.fromEntries(keys.map((key) => [key, onOrOff.optional()]))) as z.ZodType<Record<Name, boolean>>;
}

/** Strips quotes round a value: YAML keeps a word processor's curly ones, and `docker --env-file` straight ones. */
function unquoted(value: string): string {
  return value.replace(/^["'“‘„«]([^"'“”‘’]+)["'”’“»]$/, '$1');
}

/** A list of paths or logins. A text is split, since `a, b` or a pasted `.gitignore` would match nothing as one name. */
export const names = z.preprocess(
  (value, context) => {
    if (typeof value !== 'string') return value;
    if (/^\s*-/.test(value)) {
      context.addIssue({ code: 'custom', message: 'must be a list, with a space after each dash and no | before it' });
    }
    return splitList(value.replace(/^\s*#.*/gm, ''));
  },
  listOf(text.transform(unquoted)),
);

export const paths = names.refine((globs) => globs.length > 0, 'must name at least one path');

/** Globs of projects' paths. An address would match nothing, in silence. */
export const projectGlobs = names.refine(
  (globs) => !globs.some((glob) => /:|\.git$/i.test(glob)),
  'must be the paths of projects, such as acme/*, with no server, file or .git',
);

/** Paths to keep from models. `a,b`, `a;b` or `*.pem keys/` may mean one path or two, so both readings are closed. */
export const closedPaths = names.transform((globs): readonly string[] => [...new Set(globs.flatMap(possibleGlobs))]);

function possibleGlobs(typed: string): string[] {
  const parts = splitList(typed).flatMap((part) => part.split(/;|(?<=\/|\*\.\w{1,10})\s|\s(?=\*)/));
  const globs = [typed, ...parts.map((part) => unquoted(part.trim())).filter(Boolean)];
  // In `keys\*` the backslash may be an escape, or Windows' separator.
  return [...globs, ...globs.map((glob) => glob.replace(/\\(?=\*(?![*.]))/g, '/'))];
}

export const markdownFiles = listOf(
  text.refine((path) => /\.(?:md|markdown|mdc|txt)$/i.test(path), 'must name a Markdown file, such as style.md'),
);

/** Names of settings. */
export function keysAmong(keys: readonly string[]): z.ZodType<readonly string[]> {
  return z.preprocess(
    (value) => (typeof value === 'string' ? splitList(value) : value),
    listOf(z.enum(keys, { error: ({ input }) => `must name settings, and ${JSON.stringify(input)} is none` })),
  );
}

/** A part of a project's path. With no dot or space at its edge but `.github`'s, it cannot lead a URL anywhere else. */
const PROJECT_PART = /^[.~]?[\p{L}\p{N}_](?:[\p{L}\p{N}_. ()-]*[\p{L}\p{N}_)-])?$/u;

/** A shared settings file. With no `project`, it is beside the shared file that names it; with no `path`, at the root. */
export const sharedFile = text.transform(
  (value, context): Readonly<{ project: string | null; path: string | null }> => {
    const refuse = (message: string): never => {
      context.addIssue({ code: 'custom', message });
      return z.NEVER;
    };
    if (/^\w+:\/\/|^[\w.-]+@[\w.-]+:/.test(value)) return refuse('must name a project on the same forge, not a URL');
    if (/[@#?]/.test(value)) return refuse('must name no branch, tag or commit: it is read from the default branch');
    const [, project = null, path = null] = /^(?:(?=\.\.?\/)|([^:]+)(?::|$))(.+)?$/.exec(value) ?? [];
    const parts = project?.split('/') ?? [];
    const isProject = parts.length > 1 && parts.every((part) => PROJECT_PART.test(part) && !/\.git$/i.test(part));
    const isValid = (project === null ? path !== null : isProject) && !/\.ya?ml$/i.test(project ?? '');
    if (isValid && (path === null || /\.ya?ml$/i.test(path))) return { project, path };
    return refuse('must be PROJECT or PROJECT:FILE.yml, such as acme/policy:backend.yml');
  },
);

/** Names of encodings that Windows users know and the Encoding Standard does not. */
const ENCODING_ALIASES: Readonly<Record<string, string>> = { cp932: 'shift_jis', cp936: 'gbk', cp949: 'euc-kr' };

export const encoding = text.transform((label, context) => {
  try {
    return new TextDecoder(ENCODING_ALIASES[label.toLowerCase()] ?? label).encoding;
  } catch {
    context.addIssue({ code: 'custom', message: 'must be an encoding such as windows-1251 or shift_jis' });
    return z.NEVER;
  }
});

export const pattern = z.string('must be text').superRefine((source, context) => {
  try {
    new RegExp(source);
  } catch (error) {
    context.addIssue({ code: 'custom', message: `must be a regular expression (${errorMessage(error)})` });
  }
});

/** Another repository. Its `location` is a git URL or a folder. */
export const link = text.transform(
  (value, context): Readonly<{ name: string; location: string; ref: string | null }> => {
    const [, name, location, ref] = /^([\w.-]+)=([^#]+)(?:#(.+))?$/.exec(value) ?? [];
    if (name !== undefined && location !== undefined) return { name, location, ref: ref ?? null };
    context.addIssue({ code: 'custom', message: 'must be NAME=URL_OR_PATH, with #REF after it if you like' });
    return z.NEVER;
  },
);

export const httpUrl = z
  .url({ protocol: /^https?$/, error: 'must be a URL that starts with https:// or http://', abort: true })
  .refine((url) => new URL(url).username + new URL(url).password === '', 'must not hold a user name or password')
  .transform((url) => url.replace(/\/+$/, ''));

/** Splits at commas and new lines, but not inside quotes or a glob's braces. */
export function splitList(text: string): string[] {
  const items = text.match(/(?:"[^"\n]*"|'[^'\n]*'|\{[^}\n]*\}|[^,\n])+/g) ?? [];
  return items.map((item) => item.trim()).filter(Boolean);
}
