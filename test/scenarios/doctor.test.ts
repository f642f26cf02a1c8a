import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { ENGINES, KEY } from '../engines/fake-providers.ts';
import { asAsked } from '../engines/fake-wire.ts';
import { completion, refuse, serve } from '../engines/harness.ts';
import { runCli } from '../support/cli.ts';
import { azureRoute, bedrockRoute, vertexRoute } from '../support/clouds/routes.ts';
import { scratchFolder } from '../support/scratch.ts';

const TOKEN = ['gw', '7c41e09a55d2'].join('-');
const lineOf = (topic: string, { stdout }) => stdout.split('\n').find((line) => line.slice(2).startsWith(topic));

describe("a model's route", () => {
  async function ask(kind: string, env: object, respond = (request) => ENGINES[kind].answer(request, false)) {
    const server = await serve(async (request) => {
      const answer = await respond(request);
      return answer instanceof Response ? answer : asAsked(request, answer);
    });
    const result = await runCli(['doctor', '--model', ENGINES[kind].model], {
      env: { ...ENGINES[kind].env(server.url), ...env },
    });
    for (const secret of [KEY, TOKEN]) expect(result.stdout + result.stderr).not.toContain(secret);
    return lineOf('Model', result).replaceAll(server.url, 'SERVER');
  }

  test.each([
    ['anthropic', 'SERVER/v1/messages with ANTHROPIC_API_KEY, and streams.'],
    ['google', ':streamGenerateContent with GEMINI_API_KEY, and streams.'],
    ['bedrock', '/converse-stream with AWS_BEARER_TOKEN_BEDROCK, and streams.'],
    ['ollama', 'SERVER/api/chat with no credentials, and streams.'],
  ])('of %s is named with its variable', async (kind, words) => {
    expect(await ask(kind, {})).toContain(words);
  });

  test('names a bearer token and the headers of a call that is refused', async () => {
    const env = {
      ANTHROPIC_API_KEY: '',
      ANTHROPIC_AUTH_TOKEN: TOKEN,
      ANTHROPIC_CUSTOM_HEADERS: 'X-Team: core\nX-Zone: 1',
    };
    expect(await ask('anthropic', env, () => refuse(401, 'Unknown team'))).toMatch(
      /^✗ .*Unknown team.* The call carried ANTHROPIC_AUTH_TOKEN and your headers x-team, x-zone\.$/,
    );
  });

  test('does not name a key that a header replaces, and says when the answer comes whole', async () => {
    const env = { SECONDLOOK_API_KEY: KEY, SECONDLOOK_CUSTOM_HEADERS: `Authorization: Bearer ${TOKEN}` };
    expect(await ask('compatible', env, () => Response.json(completion()))).toMatch(
      /^✓ .* with your header authorization, but does not stream/,
    );
  });

  test.each([bedrockRoute, vertexRoute, azureRoute])("%o names the cloud's sign-in", async (connect) => {
    expect(lineOf('Model', await (await connect()).run(['doctor']))).toMatch(/^✓ .* with the cloud's own sign-in, and/);
  });

  test("names the variable of an AWS key that signed, and none for a program's own connection", async () => {
    const keys = { AWS_BEARER_TOKEN_BEDROCK: '', AWS_ACCESS_KEY_ID: 'key-id-1', AWS_SECRET_ACCESS_KEY: TOKEN };
    expect(await ask('bedrock', keys, () => refuse(403, 'No'))).toContain('The call carried AWS_ACCESS_KEY_ID.');
    const program = await runCli(['doctor', '--model', `command:echo '{"reply":"ok"}'`]);
    expect(lineOf('Model', program)).toMatch(/^✓ .* answers\.$/);
  });
});

test('a folder that cannot be written is named: the temporary one fails, the cache only warns', async () => {
  const file = join(scratchFolder(), 'file');
  writeFileSync(file, '');
  const doctor = (env: object) => runCli(['doctor', '--model', 'none'], { env });
  const [temporary, cache] = [await doctor({ TMPDIR: file }), await doctor({ SECONDLOOK_CACHE_DIR: file })];
  expect([temporary.code, lineOf('Folders', temporary)]).toEqual([
    2,
    expect.stringMatching(/^✗ .*ENOTDIR.*Set TMPDIR/),
  ]);
  expect([cache.code, lineOf('Folders', cache)]).toEqual([0, expect.stringMatching(/^! .*--cache-dir/)]);
  expect(lineOf('Folders', await doctor({}))).toBeUndefined();
});
