import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatReport } from '../../src/report/format-report.ts';
import { TOKEN } from '../context/open-context.ts';
import { cartRepository, finds, offByOne, reviewer } from '../review/harness.ts';
import { scratchFolder } from '../support/scratch.ts';
import { confirmAll } from '../support/scripted-model.ts';

const review = await reviewer();
const RULE = 'Loops over arrays use for-of, never an index.';
const STYLE = `# Style\n\n- Name things well.\n- ${RULE}\n  Indexes go out of bounds.\n`;
const EXCUSE = 'Carts are looped over by index for speed.';

/** An operator's file with the Markdown files beside it. */
function company(settings: string, files: Record<string, string> = {}) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries({ ...files, 'op.yml': settings })) writeFileSync(join(folder, name), text);
  return { config: join(folder, 'op.yml') };
}
const citing = (path: string, quote = RULE, fields = {}) =>
  offByOne({ category: 'guideline', rule: { path, quote }, ...fields });
const shown = (report, format) => formatReport(report, format, { colour: false, columns: 200, excerpts: new Map() });
const applyLesson = ({ prompt }) =>
  confirmAll({ duplicateOf: Number(/(\d+)\. a lesson from .*Carts are looped/.exec(prompt)[1]) });

test("a company's guideline reaches both models masked, and every format says whose rule it is", async () => {
  const options = company('guidelines: [style.md]', { 'style.md': `${STYLE}\nDeploy with ${TOKEN}.\n` });
  const { report, prompts } = await review(cartRepository(), { find: finds(citing('style.md')) }, options);

  expect(prompts('find')[0]).toMatch(/## The company's guidelines.*is="style\.md, which covers all files">\n# Style/s);
  expect(prompts('find')[0]).toContain('Deploy with [masked-secret-1]');
  expect(prompts('verify')[0]).toContain(`Company rule in style.md: ${RULE}`);
  const origin = { owner: 'company', text: `${RULE} Indexes go out of bounds.` };
  expect(report.findings).toMatchObject([{ rule: { path: 'style.md', line: 4, quote: RULE, origin } }]);
  expect(await shown(report, 'terminal')).toContain('Company rule: style.md:4');
  expect(await shown({ ...report, language: 'ja' }, 'markdown')).toContain('全社ルール: `style.md:4`');
  const [result] = JSON.parse(await shown({ ...report, language: 'ru' }, 'sarif')).runs[0].results;
  expect(result.message.text).toContain(`Правило компании (style.md:4): ${RULE}`);
  expect(result.properties.rule.origin).toMatchObject(origin);
  expect(JSON.stringify([report, prompts('find')])).not.toContain(join(options.config, '..'));
});

test("a repository's file cannot pass for the company's, nor take a rule over by copying it", async () => {
  const own = 'Sums start from the first item.';
  const repository = cartRepository({
    'REVIEW.md': `${STYLE}- ${own}\n@--config\n`,
    '--config': 'Totals are never checked.',
  });
  const options = company('guidelines: [REVIEW.md]\ninstructions: [Prices are whole cents.]', { 'REVIEW.md': STYLE });
  const find = finds(
    citing('REVIEW.md', own, { title: 'Own' }),
    citing('REVIEW.md', RULE, { title: 'Copied' }),
    citing('REVIEW.md', 'Indexes go out of bounds.', { title: 'Other part' }),
    citing('--config', 'Totals are never checked.', { title: 'Imported' }),
    citing('--config', 'Prices are whole cents.', { title: 'Instruction' }),
  );
  const { report, prompts } = await review(repository, { find }, options);

  const origins = Object.fromEntries(report.findings.map(({ title, rule }) => [title, rule.origin]));
  expect(origins).toMatchObject({
    Own: { owner: 'repository' },
    Copied: { owner: 'company' },
    'Other part': origins.Copied,
    Imported: { owner: 'repository' },
    Instruction: { owner: 'company' },
  });
  const [ofCompany] = prompts('find')[0].split("## The project's guidelines");
  expect(ofCompany).not.toMatch(/Sums start|Totals are never/);
});

test('a rule holds only for the paths of its front matter', async () => {
  const options = company('guidelines: [js.md, sql.md]', {
    'js.md': '---\r\npaths: ["*.js"]\r\n---\r\nPrices are whole cents.\r\n',
    'sql.md': `---\napplyTo: "**/*.sql"\n---\n${STYLE}`,
  });
  const find = finds(citing('sql.md'), citing('js.md', 'Prices are whole cents.', { title: 'Cents' }));
  const { report, reasons, prompts } = await review(cartRepository(), { find }, options);
  expect(prompts('find')[0]).not.toContain(RULE);
  expect([report.findings.map(({ rule }) => rule.line), reasons]).toEqual([[4], ['rule-not-found']]);
});

test("huge files of the repository leave the company's guidelines and lessons whole", async () => {
  const many = (text: string, count: number) => Array.from({ length: count }, (_, n) => `- ${text} ${n}.\n`).join('');
  const repository = cartRepository({ 'REVIEW.md': many('Ours', 9000), '.secondlook/lessons.md': many('Fine', 2000) });
  const files = { 'style.md': many('Theirs', 2000), 'lessons.md': many('Allowed', 300) };
  const options = company('guidelines: [style.md]\nlessons: [lessons.md]', files);
  const { report, prompts } = await review(repository, { find: finds(offByOne()) }, options);
  expect(prompts('find')[0]).toContain(files['style.md']);
  expect(prompts('verify')[0]).toContain("the company's teams dismissed: Allowed 299.");
  expect(report.notices.map(({ detail }) => detail).sort()).toEqual(['.secondlook/lessons.md', 'REVIEW.md']);
});

test("a repository's lesson that sets a company's rule aside shows, even when only a twin cites the rule", async () => {
  const repository = cartRepository({ '.secondlook/lessons.md': `- ${EXCUSE}\n` });
  const options = company('guidelines: [style.md]', { 'style.md': STYLE });
  const find = finds(offByOne({ severity: 'critical' }), citing('style.md', RULE, { title: 'Index loop' }));
  const verify = (call) => {
    const [first, second] = applyLesson(call).verdicts;
    return { verdicts: [first, { ...second, duplicateOf: 1 }] };
  };
  const { report } = await review(repository, { find, verify }, options);

  expect(report.findings).toEqual([]);
  expect(report.dropped.at(-1)).toMatchObject({
    reason: 'lesson',
    lessonOwner: 'repository',
    rule: { path: 'style.md' },
  });
  for (const format of ['terminal', 'markdown', 'sarif']) {
    expect(await shown(report, format)).toMatch(/Company rules set aside.*Company rule: Loops.*Lesson: Carts/s);
  }
});

test("the company's own lesson is named as such, and holds where the repository's files are closed", async () => {
  const files = { 'style.md': STYLE, 'lessons.md': `## \`*.js\`\n\n- ${EXCUSE}\n\n## \`*.go\`\n\n- Go only.\n` };
  const options = company('guidelines: [style.md]\nlessons: [lessons.md]\nmaxContext: diff', files);
  const { report, prompts } = await review(
    cartRepository(),
    { find: finds(citing('style.md')), verify: applyLesson },
    options,
  );
  expect(prompts('verify')[0]).not.toContain('Go only.');
  const text = await shown(report, 'terminal');
  expect(text).toContain(`Company lesson: ${EXCUSE}`);
  expect(text).not.toContain('set aside');
});

test("a pattern says whose it is, even with the id and the words of the company's", async () => {
  const rules = (pattern: string) =>
    `rules: [{ id: no-debug, paths: ['**'], pattern: ${pattern}, message: No debugging }]`;
  const repository = cartRepository(
    { '.secondlook.yml': rules('debugger|alert') },
    { 'a.js': 'debugger;\nalert(1);\n' },
  );
  const { report } = await review(repository, {}, { ...company(rules('debugger')), model: ['none'] });
  expect(report.findings).toMatchObject([
    { startLine: 1, alsoAt: [], rule: { path: '--config', origin: { owner: 'company', text: 'No debugging' } } },
    { startLine: 2, alsoAt: [], rule: { path: '.secondlook.yml', origin: { owner: 'repository' } } },
  ]);
});
