import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Settings } from '../../config/settings.ts';
import { UsageError } from '../../core/errors.ts';
import { decodeText } from '../../core/text.ts';
import type { Run } from '../../run/run.ts';
import { isContextTooLong } from '../classify-response.ts';
import { type Engine, type EngineReply, estimateInputTokens, joinParts, ModelError } from '../engine.ts';
import { splitCommand } from '../engine-config.ts';
import { describeExit, findProgram, runProgram } from './run-program.ts';

/** A shorter argument is no secret, and hiding it would garble the message. */
const MIN_HIDDEN_LENGTH = 4;

export async function createEngine(line: string, settings: Settings, run: Run): Promise<Engine> {
  const words = splitCommand(line);
  const program = await findProgram(words.program, run);
  if (program === null) {
    throw new UsageError(
      `Cannot run "${words.program}" for the command: model. Check its path and that it is executable.`,
    );
  }
  // The program runs in another folder, where `node ./model.js` would find nothing.
  const args = words.args.map((word) =>
    /^\.\.?\//.test(word) && existsSync(resolve(run.cwd, word)) ? resolve(run.cwd, word) : word,
  );

  return {
    needsSchemaInPrompt: () => true,
    async generate({ task, parts, schema, signal }): Promise<EngineReply> {
      const result = await runProgram(program, settings, run, signal, async (folder) => ({
        args,
        input: joinParts(parts),
        env: {
          SECONDLOOK_TASK: task,
          SECONDLOOK_SCHEMA_FILE: await folder.write('schema.json', JSON.stringify(schema)),
        },
      }));
      if (result.exitCode === 0) return { text: decodeText(result.stdout), finish: 'complete', tokens: null };

      if (isContextTooLong(result.stderr)) throw new ModelError('context-too-long', 'found the prompt too long.');
      const said = withoutArguments(result.stderr, args).trim().slice(-300);
      const tokens = { input: estimateInputTokens(parts, schema), output: 0 };
      throw new ModelError('unavailable', `${describeExit(result)}${said ? `: ${said}` : '.'}`, { tokens });
    },
  };
}

/** Hides the arguments, which may hold a key: programs echo them when they complain, whole or word by word. */
function withoutArguments(text: string, args: readonly string[]): string {
  const pieces = args.flatMap((word) => [word, ...word.split(/[\s=:'"]+/)]);
  return pieces
    .filter((piece) => piece.length >= MIN_HIDDEN_LENGTH)
    .toSorted((a, b) => b.length - a.length)
    .reduce((rest, piece) => rest.replaceAll(piece, '…'), text);
}
