import { Console } from 'node:console';
import { readLayers, readOptions } from '../config/load.ts';
import { serveTools } from '../mcp/server.ts';
import { openWorkspace } from '../mcp/workspace.ts';
import { type CommandInput, MCP_OPTIONS } from './options.ts';
import { type CommandScope, EXIT } from './run-command.ts';

export async function mcpCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  // Standard output carries the protocol, so whatever a library logs must go elsewhere.
  globalThis.console = new Console(process.stderr);
  const { directory = '.' } = readOptions(MCP_OPTIONS, input.options, scope.env);
  const workspace = await openWorkspace(directory, await readLayers(input.settings, scope), scope);
  if (process.stdin.isTTY) {
    const text = 'Waiting for a coding agent on standard input. Name this command in its settings; Ctrl-D stops it.';
    scope.progress({ kind: 'note', text });
  }
  await serveTools(workspace, { input: process.stdin, output: process.stdout }, scope);
  return EXIT.ok;
}
