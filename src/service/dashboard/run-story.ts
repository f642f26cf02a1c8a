import { html } from 'hono/html';
import { groupBy } from '../../core/collections.ts';
import { type Finding, isNote } from '../../core/finding.ts';
import type { FileReport, Report } from '../../core/report.ts';
import type { RunAction, RunActionKind } from '../../core/run-action.ts';
import { ENGLISH } from '../../i18n/en.ts';
import { plural } from '../../i18n/format.ts';
import { CAUSES } from '../../pull-request/markers/payloads.ts';
import { type Html, theirs, webLink } from '../../render/html.ts';
import { count } from '../../render/numbers.ts';
import { SEPARATOR } from '../../report/digest.ts';
import { CAUSE_NAMES } from '../../stats/formats/tables.ts';
import { place, prose, severityBadge } from './format.ts';
import { isUnread, whyDropped, whyUnread } from './reasons.ts';

// What one run read and wrote, as the rows of a description list.

type Row = readonly [term: string, items: readonly Html[]];
type Reply = Exclude<RunActionKind, 'posted' | 'listed' | 'summary'>;

const MAX_ITEMS = 30;
const MAX_PATHS = 8;

/** Each kind of reply has its row, and may have a word on what it said. */
const REPLIES: Readonly<Record<Reply, readonly [term: string, said?: string]>> = {
  fixed: ['Confirmed a fix'],
  'suggestion-applied': ['Confirmed a fix', 'The suggestion was applied'],
  outdated: ['Closed', 'Its code or its ticket left the pull request'],
  withdrawn: ['Withdrew'],
  'wont-fix': ["Accepted won't fix"],
  'declined-notes': ["Accepted won't fix", 'On notes'],
  'still-open': ['Answered', 'Stood by it'],
  incomplete: ['Answered', 'The fix is incomplete'],
  'handed-over': ['Handed to a person', 'We could not agree'],
  answered: ['Answered'],
  reviewed: ['Answered', 'A request for a review'],
  paused: ['Answered', 'Paused reviews'],
  resumed: ['Answered', 'Resumed reviews'],
};

/** A whole run. Reports repeat what still stands, so that which is in the `earlier` ones is left out. */
export function runStory(report: Report, earlier: readonly Report[]): Html {
  const told = new Set(earlier.flatMap(({ dropped }) => dropped.map(({ id, reason }) => `${id} ${reason}`)));
  const dropped = report.dropped.filter(({ id, reason }) => !told.has(`${id} ${reason}`));
  const heldBack = [
    ...unposted(report),
    ...dropped.filter((each) => !isNote(each)).map((each) => findingItem(each, whyDropped(each, report))),
  ];
  return story([
    ...fileRows(report, earlier),
    ['Posted', posted(report)],
    ...replyRows(report),
    ['Settled', settledByOthers(report, earlier)],
    ['Noted', dropped.filter(isNote).map((note) => findingItem(note))],
    ['Held back', heldBack],
  ]);
}

/** Only the replies, for a page that lists the run's files and findings itself. Null if there are none. */
export function repliesOf(report: Report): Html | null {
  const rows = replyRows(report);
  return rows.length > 0 ? story(rows) : null;
}

function story(rows: readonly Row[]): Html {
  const shown = rows
    .filter(([, items]) => items.length > 0)
    .map(([term, items]) => {
      const more = items.length > MAX_ITEMS && html`<dd class="note">And ${count(items.length - MAX_ITEMS)} more</dd>`;
      return html`<div><dt>${term}</dt>${items.slice(0, MAX_ITEMS).map((item) => html`<dd>${item}</dd>`)}${more}</div>\n`;
    });
  return shown.length > 0 ? html`<dl class="story">${shown}</dl>` : html``;
}

function fileRows({ files }: Report, earlier: readonly Report[]): Row[] {
  const keyOf = ({ path, reason }: FileReport): string => `${reason} ${path}`;
  const skipped = new Set(
    earlier.flatMap((each) => each.files.filter(({ status }) => status === 'skipped').map(keyOf)),
  );
  const paths = (some: typeof files): Html => {
    const more = some.length > MAX_PATHS && ` and ${count(some.length - MAX_PATHS)} more`;
    return html`${some.slice(0, MAX_PATHS).map(({ path }, index) => html`${index > 0 && ', '}<code>${theirs(path)}</code>`)}${more}`;
  };
  const read = files.filter(({ status, reason }) => status === 'reviewed' && reason !== 'unchanged');
  const unchanged = files.filter(({ reason }) => reason === 'unchanged').length;
  const rest = unchanged > 0 && html`<span class="note">${plural(unchanged, 'other file')} had nothing new</span>`;
  const unread = groupBy(
    files.filter((file) => isUnread(file) && !skipped.has(keyOf(file))),
    whyUnread,
  ).map((alike) => html`${paths(alike)}<span class="note">${whyUnread(alike[0])}</span>`);
  return [
    ['Read', read.length > 0 ? [html`${paths(read)}${rest}`] : []],
    ['Did not read', unread],
  ];
}

function posted({ actions, findings }: Report): Html[] {
  // A report that was stored without its actions still tells which findings were new.
  if (!actions) return findings.filter((each) => each.status === 'new' && !each.unposted).map((it) => findingItem(it));
  return actions.flatMap(({ kind, finding, url }) => {
    const whole = kind === 'posted' && findings.find(({ id }) => id === finding?.id);
    return whole ? findingItem(whole, url && webLink('Its thread', url)) : [];
  });
}

/** The new findings that are open without a thread. */
function unposted({ actions, findings }: Report): Html[] {
  const kindOf = new Map(actions?.map(({ kind, finding }) => [finding?.id, kind]));
  return findings.flatMap((finding) => {
    const kind = kindOf.get(finding.id);
    if (finding.status !== 'new' || kind === 'posted') return [];
    if (finding.unposted) return findingItem(finding, ENGLISH.unposted[finding.unposted]);
    if (!actions) return [];
    return findingItem(finding, kind ? 'Open, but only in the summary' : 'The forge did not take it');
  });
}

/** What has been settled since the last report with no reply of this run's, as when a person resolves a thread. */
function settledByOthers({ settled, actions = [], findings, outcome }: Report, earlier: readonly Report[]): Html[] {
  // A report that was stored without its settled findings shows only which are no longer open.
  if (!settled) {
    const before = outcome === 'failed' ? undefined : earlier.findLast((each) => each.outcome !== 'failed');
    const gone = before?.findings.filter(({ id, unposted }) => !unposted && !findings.some((each) => each.id === id));
    return gone?.map((each) => findingItem(each, 'No longer open')) ?? [];
  }
  const known = new Set([
    ...earlier.flatMap((report) => report.settled?.map(({ id }) => id) ?? []),
    ...actions.map(({ finding }) => finding?.id),
  ]);
  return settled.filter(({ id }) => !known.has(id)).map((each) => findingItem(each, ENGLISH.settledState[each.state]));
}

function findingItem(finding: Finding, why?: Html | string): Html {
  return html`${severityBadge(finding)} <b>${prose(finding.title)}</b><span class="note">${place(finding)}${why && html`${SEPARATOR}${why}`}</span>`;
}

function replyRows({ actions = [] }: Report): Row[] {
  const replies = actions.flatMap((action) => {
    const { kind } = action;
    if (kind === 'posted' || kind === 'listed' || kind === 'summary') return [];
    const [term, said] = REPLIES[kind];
    return [{ term, item: replyItem(action, said) }];
  });
  return groupBy(replies, ({ term }) => term).map((alike) => [alike[0].term, alike.map(({ item }) => item)]);
}

function replyItem({ finding, url, inReplyTo, text, cause }: RunAction, said: string | undefined): Html {
  const knownCause = CAUSES.find((each) => each === cause);
  const facts = [said, knownCause && `Cause: ${CAUSE_NAMES[knownCause]}`, url && webLink('On the forge', url)].filter(
    Boolean,
  );
  const quote = (who: Html | string, words: string): Html =>
    html`<p class="reason faint"><span class="who">${who}:</span> ${prose(words)}</p>`;
  return html`${finding && html`<b>${prose(finding.title)}</b>`}<span class="note">${facts.map((fact, index) => html`${index > 0 && SEPARATOR}${fact}`)}</span>
${inReplyTo && quote(theirs(inReplyTo.author ?? 'A deleted account'), inReplyTo.text)}${text && quote('Secondlook', text)}`;
}
