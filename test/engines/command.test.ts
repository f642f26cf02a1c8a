import { execFileSync } from 'node:child_process';
import { createReadStream, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { controlLongTimers, HOUR } from '../support/clock.ts';
import { scratchFolder } from '../support/scratch.ts';
import { FORMAT, GOOD, open, saying } from './harness.ts';

/** A gateway to `./model.sh`, in the folder where Secondlook started. `$OUT` is that folder. */
async function openScript(script: string, { args = '', env = {}, ...settings } = {}) {
  const cwd = scratchFolder();
  writeFileSync(join(cwd, 'model.sh'), `#!/bin/sh\nOUT='${cwd}'\n${script}\n`, { mode: 0o755 });
  const opened = await open(
    { model: [`command:./model.sh ${args}`], ...settings },
    { env, scope: { cwd }, cacheAnswers: true },
  );
  return { ...opened, cwd, read: (name: string) => readFileSync(join(cwd, name), 'utf8') };
}

test('a program gets the prompt on stdin, the task and the schema, in an empty folder that is then removed', async () => {
  const { ask, read, gateway } = await openScript(
    `cat > $OUT/prompt; ls -A > $OUT/files; pwd > $OUT/cwd; echo $SECONDLOOK_TASK > $OUT/task
     cp $SECONDLOOK_SCHEMA_FILE $OUT/schema; echo '${GOOD}'`,
  );
  expect(await ask({ task: 'verify' })).toEqual({
    value: { reply: 'fine', note: null },
    answeredBy: 'command:model.sh',
    rounds: 1,
  });
  expect(read('prompt')).toMatch(/^You review code\.\n\nThe guidelines\.\n\nThe change\.\n\n.*JSON Schema/s);
  expect([read('files'), read('task')]).toEqual(['', 'verify\n']);
  expect(JSON.parse(read('schema'))).toEqual(FORMAT.schema);
  expect(existsSync(read('cwd').trim())).toBe(false);
  expect(gateway.usage()).toMatchObject({ calls: 1, outputTokens: 9, costUsd: null });
});

test('a program sees no token, only the basics and what --pass-env names', async () => {
  const env = { GITLAB_TOKEN: 'forge', OPENAI_API_KEY: 'key', MINE: 'passed' };
  const { ask, read } = await openScript(`env > $OUT/env; echo '${GOOD}'`, { env, passEnv: ['MINE'] });
  await ask();
  expect(read('env')).toContain('MINE=passed');
  expect(read('env')).not.toMatch(/GITLAB_TOKEN|OPENAI_API_KEY/);
});

test('words are split as a shell would, nothing is expanded, and ./ paths are found', async () => {
  const { ask, read, cwd } = await openScript(`printf '%s\\n' "$@" > $OUT/args; echo '${GOOD}'`, {
    args: `'a b' "c d" e\\ f $HOME * ./model.sh`,
  });
  await ask();
  expect(read('args').split('\n')).toEqual(['a b', 'c d', 'e f', '$HOME', '*', join(cwd, 'model.sh'), '']);
});

test('a failing program is a failure even if it printed an answer, and its arguments stay private', async () => {
  const { ask } = await openScript(`echo '${GOOD}'; echo "bad key \${1#*=} in $*" >&2; exit 7`, {
    args: '--key=opensesame',
  });
  await expect(ask()).rejects.toMatchObject({
    failure: 'unavailable',
    message: 'command:model.sh exited with code 7: bad key … in …',
  });
});

test('exit 0 without an answer is a failure', async () => {
  await expect((await openScript('true')).ask()).rejects.toMatchObject({ failure: 'invalid-answer' });
});

test('a program can say that the prompt is too long', async () => {
  const { ask } = await openScript('echo "Error: prompt is too long" >&2; exit 1');
  await expect(ask()).rejects.toMatchObject({ failure: 'context-too-long' });
});

test('a program that does not read a large prompt still answers', async () => {
  const { ask } = await openScript(`echo '${GOOD}'`);
  expect((await ask(saying('x'.repeat(300_000)))).value.reply).toBe('fine');
});

test("a program's answers are never cached", async () => {
  const { ask, read } = await openScript(`echo run >> $OUT/runs; echo '${GOOD}'`);
  await ask();
  await ask();
  expect(read('runs')).toBe('run\nrun\n');
});

test('at the deadline a program is killed with its children', async () => {
  const passTime = controlLongTimers();
  const script = '(echo started; sleep 300; echo survived) > $OUT/pipe & wait';
  const { ask, cwd } = await openScript(script, { timeout: 10 * HOUR });
  execFileSync('mkfifo', [join(cwd, 'pipe')]);
  const stopped = expect(ask()).rejects.toMatchObject({ failure: 'deadline' });
  // The pipe ends only when the child and the grandchild, which both hold it open, are gone.
  let written = '';
  for await (const chunk of createReadStream(join(cwd, 'pipe'))) {
    written += chunk;
    passTime(10 * HOUR);
  }
  expect(written).toBe('started\n');
  await stopped;
});

test.each([
  ['command:./missing --key opensesame', 'Cannot run "./missing"'],
  ['command:sh "opensesame', 'unclosed quote'],
  ['command:KEY=opensesame sh', '--pass-env'],
  ['comand sh opensesame', 'Unknown model provider "comand"'],
])('%s is refused without showing its arguments', async (spec, message) => {
  const error = await open({ model: [spec] }).catch((thrown) => thrown);
  expect(error).toMatchObject({ name: 'UsageError', message: expect.stringContaining(message) });
  expect(error.message).not.toContain('opensesame');
});
