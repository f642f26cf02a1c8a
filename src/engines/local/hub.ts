import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, stat } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { lock } from 'proper-lockfile';
import * as z from 'zod';
import type { Settings } from '../../config/settings.ts';
import { errorMessage, ServiceError, UsageError } from '../../core/errors.ts';
import type { Run } from '../../run/run.ts';
import { baseUrlFrom, readVariable } from '../engine-config.ts';

const USUAL_QUANTISATION = 'Q4_K_M';
const PROGRESS_STEPS = 200;
const HUB_NAME =
  /^(?:hf:|https:\/\/huggingface\.co\/)?(\w[\w.-]*\/\w[\w.-]*)(?<!\.gguf)(?::(\w+)|\/(?:(?:blob|resolve)\/main\/)?(\w[\w./-]*\.gguf))?$/;
const PART = /-\d{5}-of-(\d{5})\.gguf$/;

const Listing = z.array(z.object({ path: z.string(), size: z.number(), lfs: z.object({ oid: z.string() }).nullish() }));
type HubFile = z.infer<typeof Listing>[number];

interface HubName {
  readonly repository: string;
  /** The choice is a quantisation or a file's path; null for the usual one. */
  readonly choice: string | null;
}

interface Download {
  readonly target: string;
  readonly size: number;
  readonly sha256: string | undefined;
}

export function parseHubName(id: string): HubName {
  const [, repository, quantisation, path] = HUB_NAME.exec(id) ?? [];
  if (!repository) {
    throw new UsageError(
      `There is no model "${id}". Give local: a .gguf file, or a hub name as OWNER/REPOSITORY[:QUANT].`,
    );
  }
  return { repository, choice: quantisation ?? path ?? null };
}

/** Returns the path of the model's (first) file. Once it is in the cache, the hub is not asked again. */
export async function downloadFromHub(name: HubName, settings: Settings, run: Run): Promise<string> {
  const folder = resolve(
    run.cwd,
    settings.cacheDir,
    'models',
    name.repository,
    encodeURIComponent(name.choice ?? 'default'),
  );
  const cached = await completeModel(folder);
  if (cached) return cached;

  const hub = baseUrlFrom(run.env, 'HF_ENDPOINT', 'https://huggingface.co');
  const token = readVariable(run.env, 'HF_TOKEN');
  async function get(path: string, headers: Record<string, string> = {}): Promise<Response> {
    const init = { headers: { ...headers, ...(token && { authorization: `Bearer ${token}` }) }, signal: run.signal };
    const response = await run.network.fetch(`${hub}/${path}`, init);
    if (response.ok) return response;
    if (![401, 403, 404].includes(response.status)) throw new Error(`HTTP ${response.status}`);
    throw new UsageError(
      `${hub} refused ${name.repository} (HTTP ${response.status}). Check the name; a gated model needs HF_TOKEN.`,
    );
  }

  try {
    const listing = Listing.parse(await (await get(`api/models/${name.repository}/tree/main?recursive=true`)).json());
    const files = chooseFiles(listing, name);
    await whileLocked(folder, async () => {
      for (const { path, size, lfs } of files) {
        const target = join(folder, basename(path));
        const url = `${name.repository}/resolve/main/${encodeURI(path)}`;
        if (!existsSync(target))
          await downloadFile({ target, size, sha256: lfs?.oid }, (headers) => get(url, headers), run);
      }
    });
    return join(folder, basename(files[0].path));
  } catch (error) {
    run.signal.throwIfAborted();
    if (error instanceof UsageError) throw error;
    throw new ServiceError(
      `Cannot download ${name.repository} from ${hub} (${errorMessage(error)}). Run again to resume.`,
    );
  }
}

async function whileLocked(folder: string, work: () => Promise<void>): Promise<void> {
  await mkdir(folder, { recursive: true });
  // The checksum catches what a lost lock might let through.
  const release = await lock(folder, { onCompromised: () => {} }).catch(() => {
    throw new Error('another run is downloading it');
  });
  await work().finally(() => release().catch(() => {}));
}

async function completeModel(folder: string): Promise<string | null> {
  const files = (await readdir(folder).catch(() => [])).filter((file) => file.endsWith('.gguf')).sort();
  const [first] = files;
  return first && files.length === Number(PART.exec(first)?.[1] ?? 1) ? join(folder, first) : null;
}

/** Chooses the model's file, or all the parts of a split one, in order. */
function chooseFiles(listing: readonly HubFile[], { repository, choice }: HubName): [HubFile, ...HubFile[]] {
  const whole = (path: string): string => path.replace(PART, '.gguf');
  const models = [...new Set(listing.map(({ path }) => whole(path)))]
    // A projector for images is a GGUF file too.
    .filter((path) => path.endsWith('.gguf') && !/mmproj/i.test(path))
    .sort((a, b) => a.length - b.length);
  const ending = new RegExp(`(^|[-./])${choice ?? USUAL_QUANTISATION}\\.gguf$`, 'i');
  const found = choice?.endsWith('.gguf') ? whole(choice) : models.find((path) => ending.test(path));
  const wanted = found ?? (choice === null && models.length === 1 ? models[0] : undefined);
  const [first, ...rest] = listing
    .filter(({ path }) => whole(path) === wanted)
    .sort((a, b) => a.path.localeCompare(b.path));
  if (first) return [first, ...rest];
  throw new UsageError(
    models.length === 0
      ? `${repository} holds no GGUF file. Name a repository that does; theirs often end in -GGUF.`
      : `${repository} has no ${choice ?? USUAL_QUANTISATION}. Name one of its files, such as ${repository}/${models[0]}.`,
  );
}

/** Takes up an interrupted download where it stopped. The file appears only once it is whole and checked. */
async function downloadFile(
  { target, size, sha256 }: Download,
  get: (headers: Record<string, string>) => Promise<Response>,
  run: Run,
): Promise<void> {
  const draft = `${target}.part`;
  const had = (await stat(draft).catch(() => null))?.size ?? 0;
  if (had < size) {
    const response = await get(had > 0 ? { range: `bytes=${had}-` } : {});
    const resumed = response.status === 206;
    const chunks = withProgress(response.body ?? [], resumed ? had : 0, { target, size }, run);
    await pipeline(chunks, createWriteStream(draft, { flags: resumed ? 'a' : 'w' }));
  }
  const received = (await stat(draft)).size;
  if (received < size) throw new Error('the download stopped early');
  if (received > size || (sha256 !== undefined && sha256 !== (await hashFile(draft)))) {
    await rm(draft);
    throw new Error('the file does not match its checksum');
  }
  await rename(draft, target);
}

async function* withProgress(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  start: number,
  { target, size }: Pick<Download, 'target' | 'size'>,
  run: Run,
): AsyncGenerator<Uint8Array> {
  let bytes = start;
  let shownStep = -1;
  for await (const chunk of chunks) {
    bytes += chunk.length;
    const step = Math.floor((bytes / size) * PROGRESS_STEPS);
    if (step > shownStep)
      run.progress({ kind: 'download', text: `Downloading ${basename(target)}`, bytes, totalBytes: size });
    shownStep = step;
    yield chunk;
  }
}

async function hashFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(createReadStream(path), hash);
  return hash.digest('hex');
}
