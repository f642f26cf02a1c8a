import { html } from 'hono/html';
import { type Html, section } from '../../../render/html.ts';

const TERMS: ReadonlyArray<readonly [term: string, meaning: string]> = [
  ['Thread', 'One finding, posted on the lines that it is about.'],
  ['Verdict', "The thread was fixed, had its suggestion applied, was withdrawn as wrong, or was marked won't fix."],
  ['Acted on, accepted', 'Fixed or suggestion applied, as a share of all threads. Threads without a verdict lower it.'],
  [
    'False positives',
    'Withdrawn as wrong, as a share of threads with a verdict. Threads without a verdict cannot lower it.',
  ],
  ['95% interval', "The range of true rates that fits a sample of this size, by Wilson's method."],
  ['Unknown', 'There is no sample, no price or no record. It is never counted as zero.'],
];

export function termsSection(): Html {
  const terms = TERMS.map(([term, meaning]) => html`<div><dt>${term}</dt><dd>${meaning}</dd></div>`);
  const lead = 'A pull request counts, with all that followed, on the day it was opened, in UTC.';
  return section('How to read this', lead, html`<dl class="terms">${terms}</dl>`);
}
