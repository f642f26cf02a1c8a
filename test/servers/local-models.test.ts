import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { CallActivity } from '../../src/engines/activity.ts';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { RUNTIME_VERSION } from '../../src/engines/local/llama-runtime.ts';
import { open, saying } from '../engines/harness.ts';
import { listen } from '../support/http-server.ts';
import { cleanEnvironment, scratchFolder } from '../support/scratch.ts';
import { writeBlankModel } from './blank-model.ts';
import { testTools } from './test-tools.ts';

/** TEST_GGUF may name a trained chat model instead. */
const GGUF = process.env.TEST_GGUF ?? writeBlankModel();
const onPath = (program: string) => execFileSync('sh', ['-c', `command -v ${program} || true`]).length > 0;

// No model would come up with these words, so only a grammar can put them in the answer.
const format = answerFormat(
  z.object({ verdict: z.union([z.object({ word: z.enum(['zorp', 'quux']) }), z.literal('blarg')]) }),
);
const question = { ...saying('Say hello.'), format };
const CONSTRAINED = /zorp|quux|blarg/;
const TOO_LONG = saying('one two three four five '.repeat(1000));

/** Asks, and checks that the answer came as a stream and that the server's own count of it was read. */
async function askStreamed({ ask, gateway }) {
  const heard = vi.spyOn(CallActivity.prototype, 'heardOutput');
  onTestFinished(() => heard.mockRestore());
  const learnt = vi.spyOn(gateway.finders[0].tokenScale, 'learn');
  const { value } = await ask(question);
  expect(heard.mock.calls.filter(([bytes]) => bytes > 0).length).toBeGreaterThan(1);
  expect(learnt).toHaveBeenCalledWith(expect.any(Number), gateway.usage().inputTokens);
  return JSON.stringify(value);
}

function cacheWithRuntime() {
  const cacheDir = scratchFolder();
  mkdirSync(join(cacheDir, 'runtimes'));
  symlinkSync(join(testTools(), 'llama'), join(cacheDir, 'runtimes', `node-llama-cpp-${RUNTIME_VERSION}`));
  return cacheDir;
}

async function startServer(start: (port: string) => ReturnType<typeof spawn>, readyPath: string) {
  const { url, close } = await listen(() => {});
  await close();
  const child = start(new URL(url).port);
  onTestFinished(() => void child.kill());
  await vi.waitFor(async () => expect((await fetch(url + readyPath)).ok).toBe(true), {
    timeout: 120_000,
    interval: 200,
  });
  return url;
}

test('a file that is no model is refused with the fix', async () => {
  const file = join(scratchFolder(), 'page.gguf');
  writeFileSync(file, '<html>Not found</html>');
  await expect(open({ model: [`local:${file}`], cacheDir: cacheWithRuntime() })).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining('Name a GGUF chat model'),
  });
});

describe('with a real GGUF file', () => {
  test('local: keeps to the schema and to its window', async () => {
    const { ask, gateway } = await open({
      model: [`local:${GGUF}`],
      cacheDir: cacheWithRuntime(),
      contextWindow: 2048,
    });
    const answers = await Promise.all([ask(question), ask(question)]);
    for (const { value } of answers) expect(JSON.stringify(value)).toMatch(CONSTRAINED);
    expect(gateway.usage().byModel[`local:${basename(GGUF)}`]).toMatchObject({ calls: 2, costUsd: 0 });
    await expect(ask(TOO_LONG)).rejects.toMatchObject({ failure: 'context-too-long' });
  });

  test.each([
    ['unless told not to', '{% if enable_thinking is false %}<think>\n\n</think>\n\n{% else %}<think>\n{% endif %}'],
    ['always', '<think>\n'],
  ])('local: hears a model whose template opens a thought %s', async (_, opening) => {
    const thought = '{% if m.reasoning_content %}<think>\n{{ m.reasoning_content }}\n</think>\n\n{% endif %}';
    const turns = `{% for m in messages %}<|im_start|>{{ m.role }}\n${thought}{{ m.content }}<|im_end|>\n{% endfor %}`;
    const model = writeBlankModel(`${turns}{% if add_generation_prompt %}<|im_start|>assistant\n${opening}{% endif %}`);
    const { ask } = await open({ model: [`local:${model}`], cacheDir: cacheWithRuntime(), contextWindow: 2048 });
    expect(JSON.stringify((await ask(question)).value)).toMatch(CONSTRAINED);
  });

  test('local: reports an answer that was cut off, and counts all of it', async () => {
    const { ask, gateway } = await open({ model: [`local:${GGUF}`], cacheDir: cacheWithRuntime(), maxOutputTokens: 3 });
    await expect(ask(question)).rejects.toMatchObject({ failure: 'cut-off' });
    expect(gateway.usage().outputTokens).toBe(3);
  });

  test.skipIf(!onPath('llama-server'))(
    "llama.cpp's server keeps to the schema, and its window is discovered",
    async () => {
      const options = { env: cleanEnvironment(), stdio: 'ignore' };
      const url = await startServer(
        (port) => spawn('llama-server', ['-m', GGUF, '-c', '2048', '-np', '1', '-t', '1', '--port', port], options),
        '/health',
      );
      const { ask, gateway } = await open({ model: ['compatible:small'], baseUrl: `${url}/v1`, temperature: 0 });
      expect(await gateway.finders[0].maxPromptTokens()).toBe(2048 - 512 - 800);
      expect(await askStreamed({ ask, gateway })).toMatch(CONSTRAINED);
      await expect(ask(TOO_LONG)).rejects.toMatchObject({ failure: 'context-too-long' });
    },
  );

  test.skipIf(!onPath('ollama'))(
    'Ollama keeps to the schema, runs with our window and drops nothing silently',
    async () => {
      const env = cleanEnvironment({ OLLAMA_NO_CLOUD: '1' });
      const OLLAMA_HOST = await startServer(
        (port) => spawn('ollama', ['serve'], { env: { ...env, OLLAMA_HOST: `127.0.0.1:${port}` }, stdio: 'ignore' }),
        '/',
      );
      writeFileSync(join(env.HOME, 'Modelfile'), `FROM ${GGUF}\nPARAMETER num_thread 1`);
      execFileSync('ollama', ['create', 'small'], { cwd: env.HOME, env: { ...env, OLLAMA_HOST }, stdio: 'ignore' });

      const { ask, gateway } = await open(
        { model: ['ollama:small'], contextWindow: 3072, temperature: 0 },
        { env: { OLLAMA_HOST } },
      );
      expect(await askStreamed({ ask, gateway })).toMatch(CONSTRAINED);
      expect(await (await fetch(`${OLLAMA_HOST}/api/ps`)).json()).toMatchObject({ models: [{ context_length: 3072 }] });
      await expect(ask(TOO_LONG)).rejects.toMatchObject({ failure: 'context-too-long' });

      const missing = await open({ model: ['ollama:missing'] }, { env: { OLLAMA_HOST } });
      await expect(missing.ask()).rejects.toThrow('Run "ollama pull missing"');
    },
  );
});
