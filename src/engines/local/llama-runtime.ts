import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, rename, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Settings } from '../../config/settings.ts';
import { errorMessage, UsageError } from '../../core/errors.ts';
import { childEnvironment, runProcess } from '../../process/run-process.ts';
import type { Run } from '../../run/run.ts';

export const RUNTIME_VERSION = '3.22.3';
const ENTRY = 'node_modules/node-llama-cpp/dist/index.js';

/** Vulkan serves most graphics cards at an eighth of the size of the CUDA builds. */
const BUILDS: Readonly<Record<string, readonly string[]>> = {
  'darwin-arm64': ['mac-arm64-metal'],
  'darwin-x64': ['mac-x64'],
  'linux-x64': ['linux-x64', 'linux-x64-vulkan'],
  'linux-arm64': ['linux-arm64'],
  'win32-x64': ['win-x64', 'win-x64-vulkan'],
  'win32-arm64': ['win-arm64'],
};

// The part of node-llama-cpp that we use. It is no dependency of ours, so its own types are not at hand.

interface LlamaRuntime {
  getLlama(options: { build: 'never'; logLevel: 'disabled'; progressLogs: false }): Promise<Llama>;
  resolveChatWrapper(model: LlamaModel, options: { customWrapperSettings: object }): object;
  readonly LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: object }) => Chat;
}

export interface Llama {
  readonly cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string }): Promise<LlamaModel>;
  createGrammarForJsonSchema(schema: unknown): Promise<object>;
  dispose(): Promise<void>;
}

export interface LlamaModel {
  readonly trainContextSize: number;
  tokenize(text: string): readonly number[];
  createContext(options: {
    contextSize: number | { max: number };
  }): Promise<{ contextSize: number; getSequence(): Sequence }>;
}

interface Sequence {
  readonly contextSize: number;
}

export type ChatItem = { type: 'system' | 'user'; text: string } | { type: 'model'; response: string[] };

export interface Chat {
  generateResponse(
    history: readonly ChatItem[],
    options: { grammar: object; maxTokens: number; temperature: number | undefined; signal: AbortSignal },
  ): Promise<{ fullResponse: ReadonlyArray<string | { text: string }>; metadata: { stopReason: string } }>;
}

/** node-llama-cpp is as large as all the rest of Secondlook, so it is installed into the cache on first use. */
export async function loadRuntime(settings: Settings, run: Run): Promise<LlamaRuntime> {
  const folder = resolve(run.cwd, settings.cacheDir, 'runtimes', `node-llama-cpp-${RUNTIME_VERSION}`);
  if (!existsSync(join(folder, ENTRY))) await install(folder, run);
  return import(pathToFileURL(join(folder, ENTRY)).href);
}

async function install(folder: string, run: Run): Promise<void> {
  const builds = BUILDS[`${process.platform}-${process.arch}`];
  if (!builds) throw new UsageError('local: has no llama.cpp build for this machine. Use ollama: or compatible:.');
  const packages = ['node-llama-cpp', ...builds.map((build) => `@node-llama-cpp/${build}`)];
  const args = [
    'install',
    '--ignore-scripts',
    '--omit=optional',
    ...packages.map((name) => `${name}@${RUNTIME_VERSION}`),
  ];
  run.progress({ kind: 'step', text: 'Installing llama.cpp, once' });

  await mkdir(dirname(folder), { recursive: true });
  // The folder is built aside and moved whole, so that an interrupted install is never taken for a finished one.
  const draft = await mkdtemp(`${folder}-`);
  const env = childEnvironment(
    run.env,
    Object.keys(run.env).filter((name) => /^npm_config_(registry|cafile|userconfig|cache)$/i.test(name)),
  );
  try {
    const options = { cwd: draft, env, signal: run.signal };
    const { exitCode, stderr } = await runProcess('npm', [...args, '--no-audit', '--prefix', draft], options);
    if (exitCode !== 0) throw new Error(/^npm (?:error|ERR!) .*/m.exec(stderr)?.[0] ?? 'npm failed');
    await rename(draft, folder);
  } catch (error) {
    run.signal.throwIfAborted();
    // Another run may have installed it meanwhile.
    if (existsSync(join(folder, ENTRY))) return;
    throw new UsageError(
      `Cannot install llama.cpp (${errorMessage(error)}). Run: npm ${args.join(' ')} --prefix "${folder}"`,
    );
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}
