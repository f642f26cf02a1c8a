import type { ChangedFile } from '../core/change.ts';
import { hasBinaryName } from '../core/path-kinds.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { CheckContext, CheckHit } from './check.ts';

const MEGABYTE = 1024 * 1024;
const LARGE = MEGABYTE;

export function checkLargeBinary(file: ChangedFile, { settings }: CheckContext): CheckHit[] {
  const size = file.new?.size ?? 0;
  // A file past the size limit is not read whole, so its name counts too.
  const isNamedSo = hasBinaryName(file.path) || /(?:^|\/)[^./]+$/.test(file.path);
  const isBinary = file.kind === 'binary' || (file.kind === 'too-large' && isNamedSo);
  if (!isBinary || file.status !== 'added' || size <= LARGE) return [];
  const wording = messagesFor(settings.language).checks.largeBinary((size / MEGABYTE).toFixed(1));
  return [{ ...wording, side: 'new', line: 1, severity: 'minor', category: 'other', group: 'file' }];
}
