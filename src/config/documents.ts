import { isUtf8 } from 'node:buffer';
import type { Notice } from '../core/report.ts';
import { decodeText } from '../core/text.ts';
import { neverSendMatcher } from './globs.ts';
import { type Layer, operatorSettings, type ResolvedSettings, type SettingsLayers } from './resolve.ts';
import type { RulesDocument } from './settings.ts';

// The texts that settings bring to a review, and which of them may reach a model or a comment.

/** The text of a file of guidelines or lessons; null if it could not be read or is not UTF-8. */
export function documentText(bytes: Uint8Array | null): string | null {
  return bytes && isUtf8(bytes) && !bytes.includes(0) ? decodeText(bytes).replace(/\r\n?/g, '\n') : null;
}

/** Leaves out the documents that are a repository's files and that `maxContext` or `neverSend` keeps from models. */
export function withoutClosedDocuments(settings: ResolvedSettings): ResolvedSettings {
  const { guidelines, lessons, maxContext, neverSend } = settings;
  const inRepositories = [...guidelines, ...lessons].filter(({ owner }) => owner !== 'company');
  if (inRepositories.length === 0) return settings;
  const isNeverSent = neverSendMatcher(neverSend, []);
  const pathOf = ({ name, owner }: RulesDocument): string => (owner === 'shared' ? name.replace(/^[^:]*:/, '') : name);
  const closed = inRepositories.filter((document) => maxContext !== 'repo' || isNeverSent(pathOf(document)));
  const isOpen = (document: RulesDocument): boolean => !closed.includes(document);
  return {
    ...settings,
    guidelines: guidelines.filter(isOpen),
    lessons: lessons.filter(isOpen),
    notices: [...settings.notices, ...closed.map(({ name }): Notice => ({ kind: 'context-capped', detail: name }))],
  };
}

const TEXT_KEYS = ['guidelines', 'lessons', 'instructions', 'rules'] as const;

/** Whether a comment could come to quote a shared file's words or name, which the operator has not allowed everywhere. */
export function guardsSharedTexts(layers: SettingsLayers): boolean {
  const shared = layers.filter(({ source }) => source === 'shared');
  return shared.some((layer) => hasTexts(layer) || layer.notices?.length) && !operatorSettings(layers).quoteShared;
}

/** The layers for readers who may be unable to open the shared files. Their limits and thresholds still hold. */
export function withoutSharedTexts(layers: SettingsLayers): SettingsLayers {
  return layers.map((layer) => {
    if (layer.source !== 'shared') return layer;
    const { guidelines: _g, lessons: _l, instructions: _i, rules: _r, ...values } = layer.values;
    const kinds = (layer.notices ?? []).map(({ kind }) => kind);
    if (hasTexts(layer)) kinds.push('shared-withheld');
    return { ...layer, values, notices: kinds.map((kind) => ({ kind, detail: '' })) };
  });
}

function hasTexts({ values }: Layer): boolean {
  return TEXT_KEYS.some((key) => values[key]?.length);
}
