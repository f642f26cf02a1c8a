import type { Readable, Writable } from 'node:stream';
import { type CallToolResult, McpServer, type ServerContext } from '@modelcontextprotocol/server';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { operatorSettings } from '../config/resolve.ts';
import { errorMessage } from '../core/errors.ts';
import { packageVersion } from '../core/package-files.ts';
import type { ProgressEvent, RunScope } from '../core/run-scope.ts';
import { asData } from '../core/text.ts';
import { secretsInHeaders } from '../secrets/known-values.ts';
import { createMasker } from '../secrets/masker.ts';
import { createTools, type Tool } from './tools.ts';
import type { Workspace } from './workspace.ts';

const INSTRUCTIONS =
  'Secondlook reviews code changes for defects. Call `review` before you commit or push, fix what is true, `dismiss` what is not, and call `review` again. After a push, `findings` lists what the review of the pull request has left open.';

/** Clients give up on a call that is silent for a minute, and a model may think for longer. */
const KEEP_ALIVE_MS = 10_000;

interface Streams {
  readonly input: Readable;
  readonly output: Writable;
}

/** Serves until the input closes or the scope aborts. Calls in flight are then cancelled, and have cleaned up. */
export async function serveTools(workspace: Workspace, { input, output }: Streams, scope: RunScope): Promise<void> {
  const { mask } = createMasker(scope.env, secretsInHeaders(operatorSettings(workspace.layers).headers, scope.env));
  const tools = createTools(workspace);
  const calls = new Set<Promise<CallToolResult>>();
  function createServer(): McpServer {
    const about = { name: 'secondlook', title: 'Secondlook', version: packageVersion() };
    const server = new McpServer(about, { instructions: INSTRUCTIONS });
    for (const tool of tools) {
      const { name, run: _, ...declaration } = tool;
      server.registerTool(name, declaration, (given: unknown, context: ServerContext) => {
        const call = callTool(tool, given, context, scope, mask).finally(() => calls.delete(call));
        calls.add(call);
        return call;
      });
    }
    return server;
  }

  const transport = new StdioServerTransport(input, output);
  const onerror = (error: Error): void => scope.progress({ kind: 'warning', text: `Protocol error: ${error.message}` });
  const connection = serveStdio(createServer, { transport, onerror });
  await new Promise<void>((resolve) => {
    // The SDK's own handler cancels the calls.
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    if (scope.signal.aborted) resolve();
    scope.signal.addEventListener('abort', () => resolve(), { once: true });
  });
  await connection.close();
  await Promise.all(calls);
  scope.signal.throwIfAborted();
}

async function callTool(
  tool: Tool,
  input: unknown,
  context: ServerContext,
  scope: RunScope,
  mask: (text: string) => string,
): Promise<CallToolResult> {
  const notifier = notifyOfProgress(context);
  const progress = (event: ProgressEvent): void => {
    notifier.report(event);
    if (event.kind === 'warning' || event.kind === 'note') scope.progress(event);
  };
  try {
    const signal = AbortSignal.any([scope.signal, context.mcpReq.signal]);
    const result = await tool.run(input, { env: scope.env, cwd: scope.cwd, signal, progress });
    const { message, ...data } = result;
    const text = `${message}\n${asData(`result of ${tool.name}`, JSON.stringify(data))}`;
    return { content: [{ type: 'text', text }], structuredContent: result };
  } catch (error) {
    return { content: [{ type: 'text', text: `The call failed: ${mask(errorMessage(error))}` }], isError: true };
  } finally {
    notifier.stop();
  }
}

/** Sends each event to a caller who has asked for progress, and repeats the last step while nothing happens. */
function notifyOfProgress({ mcpReq }: ServerContext): { report(event: ProgressEvent): void; stop(): void } {
  const progressToken = mcpReq._meta?.progressToken;
  let count = 0;
  let step = 'Working';
  function send(message: string): void {
    if (progressToken === undefined || mcpReq.signal.aborted) return;
    // The protocol wants a number that always grows, while each of our steps counts from zero.
    const params = { progressToken, progress: ++count, message };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
  }
  const timer = setInterval(() => send(step), KEEP_ALIVE_MS).unref();
  return {
    report(event): void {
      const parts = event.kind === 'step' && (event.total ?? 0) > 1 ? ` (${event.done ?? 0}/${event.total})` : '';
      const text = event.text + parts;
      if (event.kind === 'step' || event.kind === 'download') {
        if (text === step) return;
        step = text;
      }
      send(text);
    },
    stop: () => clearInterval(timer),
  };
}
