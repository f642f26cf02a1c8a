import { expect, test } from 'vitest';
import { privateDetails, typeGlob } from '../../src/learn/private-details.ts';

const PROJECTS = [
  {
    project: 'acme/falcon',
    paths: ['clients/megabank/wire.js', '顧客台帳/a.js'],
    text: 'sendWire(plan_b) uses `fetch` and console.log',
  },
  { project: 'acme/shop', paths: ['src/pay.js'], text: 'fetch(url) and console.log; the clients retry' },
];

test.each([
  ['Calls to `fetch` need no time limit, and/or console.log is fine, e.g. in JavaScript clients.', []],
  ['`sendWire` needs no limit.', ['sendWire']],
  ['It is fine in plan_b.', ['plan_b']],
  ['Falcon needs no limit.', ['falcon']],
  ['Calls for MegaBank need no limit.', ['MegaBank', 'megabank']],
  ['It is fine in src/pay.js.', ['src/pay.js', 'src', 'pay']],
  ['sendWireは顧客台帳でのみ使う。', ['sendWire', '顧客台帳']],
])('%j gives away %j', (lesson, details) => expect(privateDetails(lesson, PROJECTS)).toEqual(details));

test.each([
  ['megabank/wire.ts', '*.ts'],
  ['a/falcon.test.tsx', '*.test.tsx'],
  ['a/wire_test.go', '*_test.go'],
  ['a/Dockerfile', 'Dockerfile'],
  ['bin/megabank', null],
  ['.megabank', null],
  ['Dockerfile.megabank', null],
])("%s is %s in the company's file", (path, glob) => expect(typeGlob(path)).toBe(glob));
