import { spellOut } from '../core/text.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what is being removed
const ESCAPE_SEQUENCE = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;
const CONTROL = /[^\P{Cc}\n\t]/gu;
const REORDERS_TEXT = /[\u202a-\u202e\u2066-\u2069]/g;
/** GitHub's own commands are defused anywhere, since wrapping may bring them to the start of a line. */
const WORKFLOW_COMMAND =
  /^[^\S\n]*:(?=:[\w-]+(?: |::))|(?<![\w>]):(?=:(?:error|warning|notice|debug|echo|group|endgroup|(?:add|set|save|stop|remove)-[a-z]+)(?: |::|$))/gim;
/** Azure Pipelines, TeamCity and GitHub's older form act on these anywhere in a line. */
const LOGGING_COMMAND = /##(?=(?:vso|teamcity)?\[)/gi;
const GITLAB_SECTION = /(section_(?:start|end)):(?=\d)/g;

/**
 * For text that we did not write, before it goes to a terminal or a CI log. Commands are broken by a visible space,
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
