// The sign-in process. The vendors' libraries read the process's variables, keep tokens in global caches, log, and start
// programs of their own, so they get a process to themselves, which ends with its one answer.
import { json } from 'node:stream/consumers';
import { errorMessage } from '../../core/errors.ts';
import { type Cloud, Grant, Outage, SignInRequest, type SignInResult } from './protocol.ts';
import { openTokenNetwork } from './token-network.ts';

const TIME_LIMIT_SECONDS = 30;

const LIBRARIES: Record<Cloud, () => Promise<{ signIn(request: SignInRequest): Promise<Grant> }>> = {
  aws: () => import('./aws.ts'),
  azure: () => import('./azure.ts'),
  google: () => import('./google.ts'),
};

async function answer(): Promise<SignInResult> {
  const request = SignInRequest.parse(await json(process.stdin));
  const network = await openTokenNetwork(request);
  globalThis.fetch = network.fetch;
  const { signIn } = await LIBRARIES[request.cloud]();

  const timeLimit = new Promise<SignInResult>((resolve) => {
    setTimeout(() => resolve(network.fault() ?? tooSlow(network.awaited())), TIME_LIMIT_SECONDS * 1000);
  });
  const result = signIn(request).then(
    checked,
    (error: unknown) => network.fault() ?? { failure: errorMessage(error), isOutage: error instanceof Outage },
  );
  return Promise.race([result, timeLimit]);
}

function checked(grant: Grant): SignInResult {
  if (Grant.safeParse(grant).success) return { grant };
  return {
    failure: 'The credentials are empty or malformed. Check the file or program that gives them.',
    isOutage: false,
  };
}

function tooSlow(address: string | null): SignInResult {
  const failure = address
    ? `${address} gave no answer in ${TIME_LIMIT_SECONDS} s. Check HTTPS_PROXY, NO_PROXY and the firewall.`
    : `No credentials came in ${TIME_LIMIT_SECONDS} s. Check that the program that gives them waits for no input.`;
  return { failure, isOutage: true };
}

// The answer is the last line, since a library may print before it.
void answer().then((result) => process.stdout.write(`\n${JSON.stringify(result)}`, () => process.exit(0)));
