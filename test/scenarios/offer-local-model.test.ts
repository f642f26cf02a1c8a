import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { quote } from 'shlex';
import { expect, test } from 'vitest';
import { AFTER, BEFORE } from '../ci/jobs.ts';
import { BINARY } from '../support/cli.ts';
import { repositoryWithChange } from '../support/repository.ts';
import { cleanEnvironment } from '../support/scratch.ts';

/** Reviews in a real terminal, which `script` provides, and answers the question if it comes. */
async function reviewAtTerminal(answer: string, env = {}) {
  const command = [process.execPath, BINARY, 'review'].map(quote).join(' ');
  const options = { cwd: repositoryWithChange(BEFORE, AFTER).path, env: cleanEnvironment({ NO_COLOR: '1', ...env }) };
  const child = spawn('script', ['--quiet', '--return', '--command', command, '/dev/null'], options);
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => {
    screen += text;
    if (screen.endsWith('[y/N] ')) child.stdin.write(answer);
  });
  const [code] = await once(child, 'close');
  return { code, screen };
}

test.each(['\n', 'no\n', '\x04'])('the offer names the download size, and %j runs only the checks', async (answer) => {
  expect(await reviewAtTerminal(answer)).toEqual({
    code: 0,
    screen: expect.stringMatching(/about 5\.7 GB[\s\S]*Checks only/),
  });
});

test.each([{ SECONDLOOK_MODEL: 'none' }, { CI: 'true' }])('nothing is asked with %j', async (env) => {
  const { screen } = await reviewAtTerminal('\n', env);
  expect(screen).toContain('Checks only');
  expect(screen).not.toContain('[y/N]');
});
