import { afterAll, afterEach, beforeAll, describe, expect } from 'vitest';
import type { TestForge } from '../support/forges/test-forge.ts';
import { addressContract } from './contract-address.ts';
import { conversationContract } from './contract-conversation.ts';
import { createFixture } from './contract-fixture.ts';
import { ownerContract } from './contract-owner.ts';
import { pullRequestContract } from './contract-pull-request.ts';
import { purposeContract } from './contract-purpose.ts';
import { threadContract } from './contract-threads.ts';

type Fixture = Awaited<ReturnType<typeof createFixture>>;

/** Filled in before the first test. `shared` is a pull request that no test changes. */
export type Contract = Fixture & { host: TestForge; shared: Awaited<ReturnType<Fixture['open']>>; can: Can };

/** What a forge lacks is declared, so that an adapter which silently stops doing it fails. */
export interface Can {
  /** Whether the adapter can resolve a thread. Default: yes. */
  resolve?: boolean;
  /** Whether it can tell a token that cannot comment without posting. Default: yes. */
  detectReadOnly?: boolean;
  /** Whether a token can read a pull request and yet not comment on it. Default: yes. */
  readWithoutCommenting?: boolean;
  /** Whether it can tell members from outsiders. Default: yes. */
  tellMembers?: boolean;
  /** Whether the forge refuses a reply with no text. Default: yes. */
  refuseBlankReply?: boolean;
}

/** What every adapter does, whichever forge it speaks to. */
export function describeForgeContract(name: string, start: () => Promise<TestForge>, can: Can = {}): void {
  describe(`${name} keeps the forge contract`, () => {
    const usual = {
      resolve: true,
      detectReadOnly: true,
      readWithoutCommenting: true,
      tellMembers: true,
      refuseBlankReply: true,
    };
    const contract = { can: { ...usual, ...can } } as Contract;
    beforeAll(async () => {
      contract.host = await start();
      Object.assign(contract, await createFixture(contract.host));
      contract.shared = await contract.open({ title: 'Überall 日本語', description: 'Two\nlines' });
    });
    afterEach(() => expect(contract.host.violations.splice(0)).toEqual([]));
    afterAll(() => contract.host?.stop());

    describe('addresses and tokens', () => addressContract(contract));
    describe('the pull request', () => pullRequestContract(contract));
    describe('tickets, checks and commits', () => purposeContract(contract));
    describe('inline threads', () => threadContract(contract));
    describe('the conversation', () => conversationContract(contract));
    describe('a whole owner', () => ownerContract(contract));
  });
}
