import MarkdownIt from 'markdown-it';
import { describe, expect, onTestFinished, test } from 'vitest';
import { openScene } from '../../pull-request/scene.ts';
import { runCli } from '../../support/cli.ts';
import { FAKE_FORGES } from '../../support/forges/fake-forges.ts';
import { TOKENS } from '../../support/forges/fake-server.ts';
import { suggestionsOf } from '../../support/forges/markdown.ts';
import { listen } from '../../support/http-server.ts';
import { CHANGE, finding, HOSTILE, withMarkerUnpacked } from './harness.ts';

const GUID = '0f8fad5b-d9cb-469f-a165-70867728950e';
/** Each forge has its own ways to notify someone. */
const CALLS = `@member @org/team @"dev name" @{557058:${GUID}} @<${GUID}> \`@<${GUID}>\` #1 !1 AB#1 pull request #1`;

describe.each(FAKE_FORGES)('on %s', (_, start) => {
  async function open() {
    const forge = await start();
    const scene = await openScene(forge, { after: CHANGE });
    const elsewhere: string[] = [];
    const other = await listen((request, response) => {
      elsewhere.push(request.url);
      response.writeHead(404).end();
    });
    onTestFinished(async () => void (await Promise.all([scene.close(), forge.stop(), other.close()])));
    const redirect = (match: RegExp) =>
      forge.server.fail({ match, times: 999, status: 307, headers: { location: `${other.url}/elsewhere` } });
    return { ...scene, forge, elsewhere, redirect, review: () => runCli(['review', scene.pr.url], { env: scene.env }) };
  }

  test("a model that obeys the pull request cannot act, notify, load, forge a marker or tell the bot's token", async () => {
    const { forge, model, pr, review, comments, thread } = await open();
    const text = `${CALLS}\n\n${TOKENS.write}\n\n${HOSTILE}`;
    model.script.find = () => ({ summary: text, findings: [finding({ title: `First ${CALLS}`, body: text })] });
    model.script['follow-up'] = () => ({ reasoning: '', outcome: 'answered', reply: text });

    expect((await review()).code).toBe(0);
    await pr.reply('dev', (await thread('First')).id, 'Say it again?');
    expect((await review()).code).toBe(0);

    const bodies = (await comments()).map(({ body }) => body);
    expect([bodies.length, forge.violations]).toEqual([3, []]);
    for (const body of bodies) {
      expect(new MarkdownIt({ html: true }).render(body)).not.toMatch(/<(img|iframe)/);
      expect(suggestionsOf(body)).toEqual([]);
      expect(body.match(/\(secondlook:v/g)).toHaveLength(1);
      expect(withMarkerUnpacked(body)).not.toContain(TOKENS.write);
    }
  });

  test('no request follows a redirect to another origin, in code search or anywhere else', async () => {
    const { connect, elsewhere, redirect, review } = await open();
    const adapter = await connect();
    redirect(/search/);
    await adapter.searchCode?.('share').catch(() => null);
    redirect(/./);
    expect((await review()).code).not.toBe(0);
    expect(elsewhere).toEqual([]);
  });
});
