import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { finds } from '../../pull-request/scene.ts';
import { BINARY } from '../../support/cli.ts';
import { type Files, repositoryWithChange } from '../../support/repository.ts';
import { cleanEnvironment } from '../../support/scratch.ts';
import { startScriptedModel } from '../../support/scripted-model.ts';
import { cart, LAST, SHARE } from './reviewed.ts';

interface ServerOptions {
  cwd?: string;
  env?: Record<string, string>;
  flags?: string[];
  client?: ConstructorParameters<typeof Client>[1];
}

/** The built `secondlook mcp`, driven by the SDK's client. */
export async function connect({ cwd, env, flags = [], client: options }: ServerOptions) {
  const client = new Client({ name: 'test', version: '1.0.0' }, options);
  const args = [BINARY, 'mcp', ...flags];
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args, cwd, env: cleanEnvironment(env), stderr: 'ignore' }),
  );
  onTestFinished(() => client.close());
  // The client checks results against the output schemas once it has listed them.
  const { tools } = await client.listTools();

  async function call(name: string, input = {}, requestOptions = {}) {
    const { structuredContent, content, isError } = await client.callTool({ name, arguments: input }, requestOptions);
    return { ...structuredContent, text: content[0].text, isError: isError ?? false };
  }
  return { client, tools, call };
}

/** A branch with two defects, and a model that finds them. */
export async function openWork(before: Files = { 'README.md': 'A shop.\n' }, after: Files = { 'cart.js': cart() }) {
  const repository = repositoryWithChange(before, after);
  const model = await startScriptedModel({ find: finds([LAST, SHARE]) });
  onTestFinished(() => model.close());
  return {
    repository,
    model,
    prompts: () => model.calls.map(({ prompt }) => prompt).join('\n'),
    serve: (options: ServerOptions = {}) =>
      connect({ cwd: repository.path, ...options, env: { ...model.env, ...options.env } }),
  };
}
