import { jsonEscape } from '../core/text.ts';

/** What `JSON.stringify` leaves in that a terminal or a CI runner would act on: controls, and the `#` of `##vso[`. */
const ACTIVE = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|#(?=#[\w.]*\[)/g;

/** Parses back to the same value, and is safe to print in a job's log. */
export function logSafeJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2).replace(ACTIVE, jsonEscape)}\n`;
}
