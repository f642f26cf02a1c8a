import { posix } from 'node:path';
import { isConfigFile } from '../../config/load.ts';
import type { EntryOrigin } from '../../config/repository-settings.ts';
import type { RuleOwner } from '../../core/finding.ts';
import type { Notice } from '../../core/report.ts';
import { foldersAbove } from '../../git/names.ts';
import type { FrontMatter } from './rules-syntax.ts';

export const LESSONS_PATH = '.secondlook/lessons.md';
/** Stands for the path of the operator's `instructions` and `rules`, which are in no file of the repository. */
export const OPERATOR_INSTRUCTIONS = '--config';

/** Whether a file steers reviews by its name: settings, attributes, guidelines or lessons. */
export function isRulesFile(path: string): boolean {
  return (
    posix.basename(path) === '.gitattributes' ||
    path.toLowerCase() === LESSONS_PATH ||
    isConfigFile(path) ||
    guidelineAt(path) !== null
  );
}

/** Where an entry of `instructions` or `rules` is written, and whose it is. Only the operator's name no file. */
export function placeOfEntry({ file, owner }: Partial<EntryOrigin>): { path: string; owner: RuleOwner } {
  return file === undefined
    ? { path: OPERATOR_INSTRUCTIONS, owner: 'company' }
    : { path: file, owner: owner ?? 'repository' };
}

/** The notice that the guidelines or lessons of a file were not sent whole. */
export function cutNotice({ path, owner }: { readonly path: string; readonly owner: RuleOwner }): Notice {
  return {
    kind: owner === 'company' && path === OPERATOR_INSTRUCTIONS ? 'context-capped' : 'guidelines-cut',
    detail: path,
  };
}

/** A place where some tool keeps guidelines. It may be in any folder, and then holds beneath that folder. */
export interface GuidelineSource {
  /** A file, or with a final slash a folder and all beneath it. */
  readonly at: string;
  /** The files that count in such a folder. Markdown by default. */
  readonly files?: RegExp;
  /** The globs that a file covers; none for a rule that is only attached on request. By default all files. */
  readonly globs?: (fields: FrontMatter) => string[];
  /** The tool's `*.py` means the top folder alone, where `.gitignore` would mean any. */
  readonly isAnchored?: boolean;
  /** A YAML file of several guidelines, each with its own globs. */
  readonly isList?: boolean;
  /** The file is written for reviewers, so it is the last to be cut. */
  readonly isForReview?: boolean;
}

export const ALL_FILES = ['**'];

function pathsOrAll(fields: FrontMatter): string[] {
  return fields.list('paths').length > 0 ? fields.list('paths') : ALL_FILES;
}

function copilotGlobs(fields: FrontMatter): string[] {
  const isExcluded = fields.list('excludeAgent').some((agent) => agent.toLowerCase() === 'code-review');
  return isExcluded ? [] : fields.list('applyTo');
}

function cursorGlobs(fields: FrontMatter): string[] {
  return !fields.isPresent || fields.word('alwaysApply') === 'true' ? ALL_FILES : fields.list('globs');
}

function windsurfGlobs(fields: FrontMatter): string[] {
  const trigger = fields.word('trigger') || (fields.list('globs').length > 0 ? 'glob' : 'always_on');
  if (trigger === 'always_on') return ALL_FILES;
  return trigger === 'glob' ? fields.list('globs') : [];
}

function kiroGlobs(fields: FrontMatter): string[] {
  const inclusion = fields.word('inclusion') || 'always';
  if (inclusion === 'always') return ALL_FILES;
  return inclusion === 'filematch' ? fields.list('fileMatchPattern') : [];
}

function augmentGlobs(fields: FrontMatter): string[] {
  return ['manual', 'agent_requested'].includes(fields.word('type')) ? [] : ALL_FILES;
}

/** Where tools keep guidelines, in the order in which they are sent. */
export const GUIDELINE_SOURCES: readonly GuidelineSource[] = [
  { at: 'REVIEW.md', isForReview: true },
  { at: '.cursor/BUGBOT.md', isForReview: true },
  { at: '.gemini/styleguide.md', isForReview: true },
  { at: '.gitlab/duo/mr-review-instructions.yaml', isList: true, isAnchored: true, isForReview: true },
  { at: '.coderabbit.yaml', isList: true, isAnchored: true, isForReview: true },
  { at: '.coderabbit.yml', isList: true, isAnchored: true, isForReview: true },
  { at: 'AGENTS.md' },
  { at: 'AGENTS.override.md' },
  { at: 'CLAUDE.md' },
  { at: '.claude/CLAUDE.md' },
  { at: '.claude/rules/', globs: pathsOrAll, isAnchored: true },
  { at: '.github/copilot-instructions.md' },
  { at: '.github/instructions/', files: /\.instructions\.md$/i, globs: copilotGlobs, isAnchored: true },
  { at: '.cursor/rules/', files: /\.mdc?$/i, globs: cursorGlobs },
  { at: '.cursorrules' },
  { at: 'GEMINI.md' },
  { at: '.gitlab/duo/chat-rules.md' },
  { at: '.windsurf/rules/', globs: windsurfGlobs },
  { at: '.windsurfrules' },
  { at: '.devin/rules/', globs: windsurfGlobs },
  { at: '.agents/rules/', globs: windsurfGlobs },
  { at: '.agent/rules/', globs: windsurfGlobs },
  {
    at: '.clinerules/',
    files: /^(?!workflows\/|hooks\/|skills\/).*\.(?:md|txt)$/i,
    globs: pathsOrAll,
    isAnchored: true,
  },
  { at: '.clinerules' },
  { at: '.roo/rules/', files: /\.(?:md|txt)$/i },
  { at: '.roorules' },
  { at: '.junie/AGENTS.md' },
  { at: '.junie/guidelines.md' },
  { at: '.junie/guidelines/' },
  { at: '.amazonq/rules/' },
  { at: '.kiro/steering/', globs: kiroGlobs },
  { at: '.augment/rules/', globs: augmentGlobs },
  { at: 'QWEN.md' },
  { at: '.qwen/rules/', globs: pathsOrAll, isAnchored: true },
];

/** Matches any of the places, in the shallowest folder: `.claude/CLAUDE.md` belongs to the root, not to `.claude/`. */
function placePattern(places: readonly string[]): RegExp {
  const choices = places.map((at) => `${at.replaceAll('.', '\\.')}${at.endsWith('/') ? '' : '$'}`);
  return new RegExp(`(?<=^|/)(?:${choices.join('|')})`, 'i');
}

const SOURCE = placePattern(GUIDELINE_SOURCES.map(({ at }) => at));
const FOLDER_ON_THE_WAY = placePattern(
  GUIDELINE_SOURCES.flatMap(({ at }) => foldersAbove(at).slice(1)).map((folder) => folder.slice(0, -1)),
);

/** What kind of guideline a file is by its name, and the folder that it holds for: empty, or with a final slash. */
export function guidelineAt(path: string): { source: GuidelineSource; folder: string } | null {
  const match = SOURCE.exec(path);
  const source = match && GUIDELINE_SOURCES.find(({ at }) => at.toLowerCase() === match[0].toLowerCase());
  if (!match || !source) return null;
  const folder = path.slice(0, match.index);
  // Letter case makes no difference on Windows and macOS, but `docs/review.md` is a page about reviews.
  if (folder !== '' && !source.at.startsWith('.') && match[0] !== source.at) return null;
  const isOtherFile =
    source.at.endsWith('/') && !(source.files ?? /\.md$/i).test(path.slice(folder.length + source.at.length));
  return isOtherFile ? null : { source, folder };
}

/** The folder that a symbolic link at this path could bring guidelines to; null if it could bring none. */
export function folderServedBy(link: string): string | null {
  const match = SOURCE.exec(link) ?? FOLDER_ON_THE_WAY.exec(link);
  return match && link.slice(0, match.index);
}
