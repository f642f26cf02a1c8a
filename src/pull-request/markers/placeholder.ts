import { NO_TOTALS } from '../spending.ts';
import { envelopeOf, marker, payloadOf, withMarker } from './marker.ts';

/**
 * A summary's text over a marker that records nothing but the spend. Posted before the first threads, it keeps the
 * place above them, and is what subscribers are sent. If the run dies, the next one reviews again and edits it.
 */
export function withoutState(summary: string): string {
  const envelope = envelopeOf(summary);
  const whole = envelope && payloadOf('summary', envelope);
  const blank = marker('summary', {
    reviewed: null,
    last: { revision: '', outcome: 'partial', shown: '' },
    overview: '',
    ledger: { findings: [], notes: [], passed: [] },
    verdicts: [],
    mentionsSince: whole?.mentionsSince,
    totals: whole?.totals ?? NO_TOTALS,
  });
  return withMarker(envelope?.text ?? summary, blank);
}
