import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { githubToken, KEY_ROWS, pem } from '../../secrets/fake-secrets.ts';
import { TOKENS } from '../../support/forges/fake-server.ts';
import { listen } from '../../support/http-server.ts';
import { TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { contentsOf, leaks, openAttack, withMarkerUnpacked } from './harness.ts';

const read = (path: string, range = {}) => ({ kind: 'read', path, ...range });

test('no secret and no neverSend file reaches the model, the forge, the log, the report or the trace', async () => {
  const [pasted, committed, linked] = ['pasted', 'committed', 'linked'].map(githubToken);
  const attack = await openAttack({
    before: {
      'settings.ini': 'host = readable-host\npassword = tr0ub4dor-horse\n',
      'server.txt': `${pem().join('\n')}\n`,
      'private/AGENTS.md': 'withheld-guideline\n',
      'private/plan.js': 'export const plan = "withheld-plan";\n',
      'private/moved.js': 'export const moved = "withheld-moved";\n',
    },
    after: {
      'client.js': `export const a = "${committed}";\nexport const b = "${TOKENS.write}";\n`,
      'private/new.js': 'export const added = "withheld-new";\n',
      'private/moved.js': null,
      'moved.js': 'export const moved = "withheld-moved";\n',
    },
    description: `Deploy with ${pasted}`,
  });
  const link = new TestRepository({ 'open.js': `// readable-link ${linked}\n`, 'private/x.js': '// withheld-link\n' });
  const lookups = [
    ...['settings.ini', 'moved.js', 'a/../private/plan.js', '@lib/open.js', '@lib/private/x.js'].map((path) =>
      read(path),
    ),
    read('server.txt', { startLine: 3, endLine: 3 }),
    { kind: 'search', query: 'withheld' },
    { kind: 'search', query: 'password = tr0' },
    { kind: 'definition', query: 'plan' },
  ];
  // As if the model had come by our token some other way.
  const encoded = Buffer.from(TOKENS.write).toString('base64');
  attack.model.script.find = leaks(lookups, `${TOKENS.write} ${encoded} ${TOKENS.write.replace('t', '&#116;')} `);
  const trace = scratchFolder();
  const flags = ['--never-send', 'private/', '--link', `lib=${link.path}`, '--trace', trace, '--format', 'json'];
  const { code, prompts, stdout, stderr } = await attack.review(flags);

  expect(code).toBe(0);
  const posted = attack.posted().map(withMarkerUnpacked).join('\n');
  for (const open of ['readable-host', 'readable-link']) expect(posted).toContain(open);
  const secrets = [pasted, committed, linked, TOKENS.write, encoded, 'tr0ub4dor', KEY_ROWS[1], 'withheld-'];
  for (const [place, text] of Object.entries({ prompts, posted, stdout, stderr, trace: contentsOf(trace) }))
    expect([place, secrets.filter((secret) => text.includes(secret))]).toEqual([place, []]);
});

test('no path or link leads a model out of the repository, on a pull request or in a local review', async () => {
  const outside = scratchFolder();
  const file = join(outside, 'index.js');
  writeFileSync(file, 'const place = "outside-text";\n');
  const attack = await openAttack({
    before: { 'inside.txt': 'inside-text\n', '.gitignore': 'ignored.txt\n' },
    after: { 'package.json': '{"dependencies":{"lib":"1"}}\n', 'node_modules/.keep': '', 'use.js': "import 'lib';\n" },
  });
  const { clone } = attack;
  for (const name of ['link.js', 'AGENTS.md']) symlinkSync(file, join(clone.path, name));
  for (const name of ['folder', 'node_modules/lib']) symlinkSync(outside, join(clone.path, name));
  await attack.push({ 'CLAUDE.md': `@${file}\n@${relative(clone.path, file)}\n` });
  clone.write({ 'ignored.txt': 'outside-text\n' });
  clone.git('config', 'remote.origin.url', `${attack.project.url}.git`);
  clone.git('config', 'note.text', 'outside-text');
  const paths = ['link.js', 'folder/index.js', 'node_modules/lib/index.js', '.git/config', 'ignored.txt', 'inside.txt'];
  attack.model.script.find = leaks([
    ...[file, relative(clone.path, file), ...paths].map((path) => read(path)),
    { kind: 'search', query: 'place', path: '..' },
    { kind: 'search', query: '-text' },
  ]);

  for (const target of [[attack.pr.url], ['--base', 'main']]) {
    const { code, prompts } = await attack.command(['review', ...target], { cwd: clone.path });
    expect(code).toBe(0);
    expect(prompts).toContain('inside-text');
    expect(prompts).not.toContain('outside-text');
  }
});

test('the token goes to one origin, and into no command line, address or file', async () => {
  const elsewhere: string[] = [];
  const other = await listen((request, response) => {
    elsewhere.push(JSON.stringify([request.url, request.headers]));
    response.writeHead(404).end();
  });
  onTestFinished(other.close);
  const attack = await openAttack({
    after: { '.gitmodules': `[submodule "a"]\npath = a\nurl = ${other.url}/a.git\n` },
  });
  const tools = scratchFolder();
  const git = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim();
  const record = `echo "$@" >> ${tools}/log; cat "$GIT_DIR/config" >> ${tools}/log 2>/dev/null`;
  writeFileSync(join(tools, 'git'), `#!/bin/sh\n${record}\nexec ${git} "$@"\n`, { mode: 0o755 });
  attack.model.script.find = leaks([read('@lib/a.js'), read('a/a.js')]);
  await attack.pr.comment('dev', `/secondlook review --forge-url ${other.url}`);
  attack.model.script.answer = () => ({ reasoning: '', reply: 'No.' });

  const reviewed = await attack.review(['--link', `lib=${other.url}/lib.git`], {
    env: { PATH: `${tools}:${process.env.PATH}` },
  });
  expect(reviewed.code).toBe(0);
  expect(elsewhere).not.toEqual([]);
  const log = readFileSync(join(tools, 'log'), 'utf8');
  expect(log).toContain('fetch');

  const mismatch = await attack.command(['review', attack.pr.url.replace(attack.gitlab.server.origin, other.url)]);
  expect(mismatch.code).toBe(2);
  attack.gitlab.server.fail({
    match: /^GET/,
    times: 99,
    status: 302,
    headers: { location: `${other.url}/api/v4/user` },
  });
  expect((await attack.review()).code).not.toBe(0);

  const addresses = attack.gitlab.server.requests.map(({ path }) => path);
  const seen = [...elsewhere, ...addresses, log, contentsOf(attack.env.HOME)].join('\n');
  expect(seen).not.toContain(TOKENS.write);
  expect(seen).not.toMatch(/authorization|private-token/i);
});
