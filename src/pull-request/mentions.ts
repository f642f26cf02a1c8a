import { splitLines } from '../core/text.ts';
import { visibleProse } from '../core/visible-text.ts';
import type { Conversation, User } from '../forges/forge.ts';
import { type Accounts, commentsInOrder, isVouchedFor, markedComments } from './accounts.ts';
import { envelopeOf } from './markers/marker.ts';

// A mention that speaks to us is read as `/secondlook`. One that only speaks of us is no command.

/** Most forges cannot tell a bot's ordinary account from a person's. "Talbot" is a person. */
const BOT_LOGIN = /second-?look|(?:^|[^a-z]|review|code|ci|ai)(?:bot|reviewer)(?:$|[^a-z])/i;

/** The spellings that mention us. With a personal token there are none: colleagues mean the person. */
export function ourMentions(conversation: Conversation, accounts: Accounts): string[] {
  const { self, botAccounts, mentionsOf = ({ login }: User): string[] => [`@${login}`] } = accounts;
  const people = new Set(
    commentsInOrder(conversation).map(({ author, body }) => (envelopeOf(body) ? null : author?.id)),
  );
  const isOursAlone = (user: User): boolean =>
    user.isBot || (!people.has(user.id) && (BOT_LOGIN.test(user.login) || isVouchedFor(user, botAccounts)));
  const users = [self, ...markedComments(conversation, accounts).map(({ comment }) => comment.author)];
  return [...new Set(users.flatMap((user) => (user && isOursAlone(user) ? mentionsOf(user) : [])))];
}

const QUOTED_OR_CODE_LINE = /^(?: {0,3}>| {4}|\t)/;
const CODE_OR_QUOTATION = /``.+?``|`[^`]*`|(?<!@)"[^"]*"|“[^“”]*”|«[^«»]*»|「[^「」]*」/g;
const SENTENCE_END = /[.!?]\s|[。！？]/;
/** What may come before a mention that starts a sentence: a greeting, and other people's mentions. */
const OPENING = /^(?:[\s,*]|(?:hey|hi|hello|ok|okay|so|please|привет|эй)(?=[\s,])|@[^\s,]+(?=[\s,]))*$/i;
/** The words after which a mention names us to someone else. */
const ABOUT_US =
  /(?:^|[^a-z])(?:cc|fyi|thanks|thx|thank you|with|to|from|by|of|about|for|like|than|ask|спасибо)[\s,:*]*$/i;
const ONLY_COURTESY =
  /^(?:fyi|cc|thanks?(?: you| a lot)?|thx|спасибо|ありがとう(?:ございま(?:す|した))?)[^\p{L}\p{N}?？]*$/iu;
const QUESTION_MARK = /[?？]/;
/** The part of a line before a mention that is looked at. */
const MAX_LEAD = 200;
const MAX_MENTIONS_A_LINE = 10;

/** The comment with `/secondlook` in place of each mention that speaks to us. Null if none does. */
export function mentionsAsCommands(body: string, mentions: readonly string[]): string | null {
  if (mentions.length === 0 || !body.includes('@')) return null;
  const pattern = mentionPattern(mentions);
  const lines = splitLines(visibleProse(body));
  const requests = lines.map((line) => (QUOTED_OR_CODE_LINE.test(line) ? null : requestIn(line, pattern)));
  if (requests.every((request) => request === null)) return null;
  return requests.map((request, index) => (request === null ? lines[index] : `/secondlook ${request}`)).join('\n');
}

/** Matches a whole mention: not an e-mail address, a URL, a longer login, a package's scope or a possessive. */
function mentionPattern(mentions: readonly string[]): RegExp {
  const spellings = mentions
    .toSorted((a, b) => b.length - a.length)
    // Rich-text editors put a backslash before punctuation.
    .map((mention) => mention.replace(/[^\p{L}\p{N}@]/gu, (sign) => `\\\\?\\${sign}`));
  return new RegExp(`(?<![\\w/=+\\\\-])(?:${spellings.join('|')})(?!\\\\?[\\w@[-]|[./'’]\\w)`, 'gi');
}

/** What a line asks of us; null if it does not speak to us. */
function requestIn(line: string, pattern: RegExp): string | null {
  const prose = line.replace(CODE_OR_QUOTATION, (text) => '#'.repeat(text.length));
  for (const { index, 0: mention } of [...prose.matchAll(pattern)].slice(0, MAX_MENTIONS_A_LINE)) {
    const before = prose.slice(Math.max(0, index - MAX_LEAD), index);
    const lead = before.split(SENTENCE_END).at(-1) ?? '';
    const after = line.slice(index + mention.length);
    const rest = after.replace(/^\**(?:さん)?[\s,:、：]*/, '').trimEnd();
    const isQuestion = QUESTION_MARK.test(prose);
    if (OPENING.test(lead)) {
      if (ONLY_COURTESY.test(rest)) continue;
      if (/[\p{L}\p{N}]/u.test(rest) || before.trim() === '') return rest;
      if (isQuestion) return line;
    } else if (isQuestion && !ABOUT_US.test(lead) && (/[,、]\s*$/.test(lead) || /^\s*[,:?、？]/.test(after))) {
      return line;
    }
  }
  return null;
}
