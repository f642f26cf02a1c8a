import { ENGLISH } from './en.ts';
import { JAPANESE } from './ja.ts';
import { RUSSIAN } from './ru.ts';

/** Our own fixed phrases, which exist in three languages. Models write in any. */
export type Messages = typeof ENGLISH;

const JAPANESE_NAMES = /^(ja|jp|jpn|japanese|日本語)($|[-_.])/iu;
const RUSSIAN_NAMES = /^(ru|rus|russian|русский)($|[-_.])/iu;

/** The phrases for a language's tag or name: `ja`, `ja-JP`, `Japanese`, `日本語`. Other languages get English. */
export function messagesFor(language: string): Messages {
  // A Japanese keyboard types full-width letters.
  const name = language.normalize('NFKC');
  if (JAPANESE_NAMES.test(name)) return JAPANESE;
  return RUSSIAN_NAMES.test(name) ? RUSSIAN : ENGLISH;
}

/** The name to give a model: a tag such as `pt-BR` is spelt out, and anything else is kept. */
export function languageName(language: string): string {
  // The default is spared the time that loading the table of names takes.
  if (language === 'en') return 'English';
  const tag = messagesFor(language) === JAPANESE ? 'ja' : language.replace('_', '-');
  if (!/^[a-z]{2,3}(-[a-z]{2}|-[a-z]{4}|-\d{3})?$/i.test(tag)) return language;
  return new Intl.DisplayNames('en', { type: 'language' }).of(tag) ?? language;
}
