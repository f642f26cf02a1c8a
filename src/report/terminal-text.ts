import { jsonEscape, spellOut } from '../core/text.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed
const ESCAPE_SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const CONTROL = /[^\P{Cc}\n\t]/gu;
const REORDERS_TEXT = /[\u202a-\u202e\u2066-\u2069]/g;
/** GitHub's own commands are defused anywhere, since wrapping may bring them to the start of a line. */
const WORKFLOW_COMMAND =
  /^[^\S\n]*:(?=:[\w-]+(?: |::))|(?<![\w>]):(?=:(?:error|warning|notice|debug|echo|group|endgroup|(?:add|set|save|stop|remove)-[a-z]+)(?: |::|$))/gim;
/** Commands of Azure Pipelines, TeamCity and GitHub's older runner, which act anywhere in a line. */
const LOGGING_COMMAND = /##(?=(?:vso|teamcity)?\[)/gi;
const GITLAB_SECTION = /(section_(?:start|end)):(?=\d)/g;

/** What `JSON.stringify` leaves in that a terminal or a CI runner would act on: controls, and the `#` of `##vso[`. */
const ACTIVE_IN_JSON = /[\u007f-\u009f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]|#(?=#[\w.]*\[)/g;

/**
 * Makes text that we did not write safe for a terminal or a CI log. Commands are broken by a visible space,
 * because runners that compare text by culture overlook zero-width characters.
 */
export function terminalSafe(text: string): string {
  return text
    .replace(ESCAPE_SEQUENCE, '')
    .replace(/\r\n?|[\u2028\u2029]/g, '\n')
    .replace(CONTROL, '')
    .replace(REORDERS_TEXT, spellOut)
    .replace(WORKFLOW_COMMAND, '$& ')
    .replace(LOGGING_COMMAND, '## ')
    .replace(GITLAB_SECTION, '$1: ');
}

/** JSON that is safe to print in a job's log, and parses back to the same value. */
export function logSafeJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2).replace(ACTIVE_IN_JSON, jsonEscape)}\n`;
}
