import { hasSourceName, isDocumentPath } from '../core/path-kinds.ts';

const LANGUAGE_NAMES = new Intl.DisplayNames('en', { type: 'language', fallback: 'none' });
const TRANSLATION_FOLDER = /(^|\/)(_?locales?|i18n|l10n|intl|langs?|languages|translations?|locali[sz]ations?)\//i;
const TRANSLATION_FILE =
  /\.(pot?|xli?ff?|arb|ftl|strings|stringsdict|resx|resw)$|(^|\/)(strings\.xml|messages\w*\.properties)$/i;
/** A language's tag as a folder, or at either end of a name: `de/`, `pt_BR.json`, `README.zh-CN.md`, `values-fr/`. */
const LANGUAGE_TAG = /(^|[/._-])([a-z]{2})(?:[-_](?:r?[A-Z]{2}|[A-Z][a-z]{3}|cn|tw|hk|br|us|gb|419))*(?=[/.])/g;
const VERSION_FOLDER = /(?<=^|\/)(?:versioned_|(?:(?:versions?[-_]|v)\d[\w.-]*|\d+\.[\dx][\w.-]*)\/)/g;

/** Whether a path holds a program's texts in some language. The code that loads them, `i18n/index.ts`, does not. */
export function isTranslation(path: string): boolean {
  if (TRANSLATION_FILE.test(path)) return true;
  const folder = TRANSLATION_FOLDER.exec(path);
  if (!folder) return false;
  const inside = path.slice(folder.index + folder[0].length);
  return withoutLanguage(inside) !== inside;
}

/**
 * What a file has in common with its copies in other languages or for other versions; null for code, where `v1/` and
 * `v2/` are two programs.
 */
export function familyOf(path: string): string | null {
  if (isTranslation(path)) return withoutLanguage(path);
  const isProse =
    isDocumentPath(path) || /(^|\/)versioned_\w+\//.test(path) || (/(^|\/)docs?\//.test(path) && !hasSourceName(path));
  return isProse ? withoutLanguage(path.replace(VERSION_FOLDER, '')) : null;
}

/** Orders copies: the one for no particular version or else the latest, and English or no language before others. */
export function compareCopies(a: string, b: string): number {
  const isForeign = (path: string): boolean =>
    withoutLanguage(path) !== path && !/(^|[/._-])en([-_]\w+)?[/.]/.test(path);
  const version = (path: string): string => path.match(VERSION_FOLDER)?.join('') ?? '';
  return (
    Number(isForeign(a)) - Number(isForeign(b)) ||
    Number(version(a) !== '') - Number(version(b) !== '') ||
    version(b).localeCompare(version(a), 'en', { numeric: true })
  );
}

function withoutLanguage(path: string): string {
  return path
    .replace(LANGUAGE_TAG, (tag, _before, code: string) => (LANGUAGE_NAMES.of(code) ? '' : tag))
    .replace(/^\//, '');
}
