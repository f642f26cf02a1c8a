import { realpath, stat } from 'node:fs/promises';
import { posix, relative, resolve, sep } from 'node:path';
import { guardsSharedTexts, withoutSharedTexts } from '../config/documents.ts';
import { type ExplainedSetting, explainSettings } from '../config/explain.ts';
import { encodingOf, neverSendMatcher, pathMatcher } from '../config/globs.ts';
import { settingsOf, settingsReader } from '../config/repository-layers.ts';
import { projectOf, type SettingsLayers, warningsAbout } from '../config/resolve.ts';
import type { Link, RulesDocument } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { Notice } from '../core/report.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import type { User } from '../forges/forge.ts';
import { isUrl } from '../forges/selection.ts';
import { isInside } from '../git/names.ts';
import { isListed } from '../pull-request/accounts.ts';
import { mayReadLinks } from '../pull-request/session.ts';
import type { Run } from '../run/run.ts';
import { projectOfClone, runFor, runInClone } from './project-layers.ts';
import { withLocalRules, withRemoteRules } from './read-rules.ts';

export interface ConfigRequest {
  /** A file or a folder: from `directory` in a clone, and from the root with a URL. */
  readonly path: string | undefined;
  /** A project's path, or the URL of a project or a pull request. */
  readonly project: string | undefined;
  readonly directory: string;
}

/** The settings in force for one path. It holds no secret. */
export interface ConfigReport {
  readonly version: 1;
  readonly project: string | null;
  /** From the root; a folder has a final slash, and the root is empty. */
  readonly path: string;
  /** Where the repository's files were read; null if they were not. */
  readonly readFrom: string | null;
  /** What the lists of paths make of a file; null for a folder. */
  readonly file: { readonly ignored: boolean; readonly neverSent: boolean; readonly encoding: string } | null;
  readonly settings: readonly ExplainedSetting[];
  readonly notices: readonly Notice[];
  readonly warnings: readonly string[];
}

type Found = Pick<ConfigReport, 'project' | 'path' | 'readFrom'> & {
  readonly layers: SettingsLayers;
  /** Of the pull request that was named. */
  readonly author?: User | null;
};

const HIDDEN = '(hidden)';

export async function showConfig(run: Run, request: ConfigRequest): Promise<ConfigReport> {
  const { project } = request;
  const {
    layers,
    author = null,
    ...about
  } = await (project && isUrl(project) ? atUrl(run, project, request) : inClone(run, request));
  const { path } = about;
  const resolved = settingsOf(layers);
  const file = {
    ignored: pathMatcher(resolved.ignore)(path),
    neverSent: neverSendMatcher(resolved.neverSend, [])(path),
    encoding: encodingOf(resolved, path),
  };
  const report: ConfigReport = {
    version: 1,
    ...about,
    file: path === '' || path.endsWith('/') ? null : file,
    settings: inAuthorsLanguage(explainSettings(layers, path), author).map(withoutSecrets),
    notices: resolved.notices,
    warnings: warningsAbout(layers),
  };
  return JSON.parse(JSON.stringify(report), (_, value) => (typeof value === 'string' ? run.masker.mask(value) : value));
}

function atUrl(run: Run, url: string, { path: typed = '', directory }: ConfigRequest): Promise<Found> {
  return withRemoteRules(run, url, directory, async ({ layers, rules, shared, branch, sample }) => {
    const given = fromRoot(typed);
    const isFolder = given !== '' && (await rules.paths()).some((path) => path.startsWith(`${given}/`));
    const path = isFolder ? `${given}/` : given;
    const all = await settingsReader(layers, rules, shared).layers({ paths: [path], guardsEverywhere: true });
    const withholds =
      sample !== null &&
      guardsSharedTexts(all) &&
      ((await sample.forge.access()).isPublic !== false ||
        (sample.isNamed && !(await mayReadLinks({ ...sample, settings: settingsOf(all) }))));
    const author = sample?.isNamed ? sample.pullRequest.author : null;
    return {
      project: projectOf(layers),
      path,
      readFrom: branch,
      layers: withholds ? withoutSharedTexts(all) : all,
      author,
    };
  });
}

/** The settings with the author's entry of `authorLanguages`, if there is one, as the language. */
function inAuthorsLanguage(settings: readonly ExplainedSetting[], author: User | null): ExplainedSetting[] {
  const own = settings
    .flatMap((setting) => (setting.key === 'authorLanguages' && 'entries' in setting ? setting.entries : []))
    .find(({ name = '' }) => isListed(author, [name]));
  return settings.map((setting) =>
    own && setting.key === 'language' ? { ...setting, value: own.value, from: own.from } : setting,
  );
}

async function inClone(given: Run, { path: typed = '.', project: named, directory }: ConfigRequest): Promise<Found> {
  const own = await projectOfClone(given, directory);
  if (named !== undefined && own !== null && named.toLowerCase() !== own.project.toLowerCase()) {
    const text = `This is a clone of ${own.project}, so only the operator's settings are shown. Give the URL of ${named} to read its files too.`;
    given.progress({ kind: 'note', text });
    return { project: named, path: fromRoot(typed), readFrom: null, layers: runFor(given, named).layers };
  }
  const { run, shared } =
    own || !named ? await runInClone(given, directory) : { run: runFor(given, named), shared: undefined };
  return withLocalRules(run, directory, async (rules, root) => {
    const onDisk = resolve(await realpath(resolve(run.cwd, directory)), typed);
    const place = isInside(root, onDisk) ? onDisk : await realpath(onDisk).catch(() => onDisk);
    if (!isInside(root, place)) throw new UsageError(`${typed} is outside ${root}. Name its repository with -C.`);
    const inner = relative(root, place).replaceAll(sep, '/');
    const isFolder = typed.endsWith('/') || (await stat(place).catch(() => null))?.isDirectory();
    const path = isFolder && inner !== '' ? `${inner}/` : inner;
    const layers = await settingsReader(run.layers, rules, shared).layers({ paths: [path], guardsEverywhere: true });
    return { project: own?.project ?? named ?? null, path, readFrom: 'the work tree', layers };
  });
}

function fromRoot(typed: string): string {
  const path = posix.join('.', typed.replaceAll('\\', '/')).replace(/^\.\/?$/, '');
  if (path.split('/')[0] === '..')
    throw new UsageError(`${typed} is outside the repository. Give a path from its root.`);
  return path;
}

function withoutSecrets(setting: ExplainedSetting): ExplainedSetting {
  const { key } = setting;
  if ('value' in setting) return { ...setting, value: shown(key, setting.value) };
  return { ...setting, entries: setting.entries.map((entry) => ({ ...entry, value: shown(key, entry.value) })) };
}

/** A value as it may be printed. Whatever could hold a credential is left out, since masking knows only some. */
function shown(key: string, value: unknown): unknown {
  if (value === null) return null;
  switch (key) {
    case 'headers':
      return Object.fromEntries(Object.keys(value as object).map((name) => [name, HIDDEN]));
    case 'link': {
      const { name, location, ref } = value as Link;
      return `${name}=${withoutCredentials(location)}${ref === null ? '' : `#${ref}`}`;
    }
    case 'baseUrl':
    case 'forgeUrl':
    case 'jiraUrl':
      return withoutCredentials(String(value));
    case 'model':
      return (value as readonly string[]).map(modelName);
    case 'verifyModel':
    case 'fallbackModel':
      return modelName(String(value));
    case 'guidelines':
    case 'lessons':
      return (value as RulesDocument).name;
    case 'instructions':
    case 'rules':
      return { ...(value as object), file: undefined, owner: undefined };
    default:
      return value;
  }
}

function withoutCredentials(url: string): string {
  return url.replace(/(?<=^\w+:\/\/).*@/s, `${HIDDEN}@`).replace(/\?.*/s, `?${HIDDEN}`);
}

/** A command's arguments may hold a key, and its name does not. */
function modelName(spec: string): string {
  return isNone(spec) ? spec : parseModelSpec(spec).name;
}
