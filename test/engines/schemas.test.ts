import { expect, test } from 'vitest';
import * as z from 'zod';
import { answerFormat } from '../../src/engines/answer-format.ts';
import { findLookupFields, findShape, lookupsShape, verifyShape } from '../../src/review/answers.ts';
import { strictSchemaFaults } from './strict-schema.ts';

const faultsOf = (shape) => strictSchemaFaults(answerFormat(shape).schema);

test.each([
  ['find', findShape.extend({ ...findLookupFields, lookups: lookupsShape })],
  ['verify', verifyShape.extend({ lookups: lookupsShape })],
])("the largest schema of %s suits every provider's strict mode", (_, shape) => {
  expect(faultsOf(shape)).toEqual([]);
});

test.each([
  [z.object({ title: z.string().min(1) }), '$.title has minLength'],
  [z.object({ paths: z.record(z.string(), z.string()) }), '$.paths is open'],
  [z.object({ value: z.unknown() }), '$.value needs either type or anyOf'],
  [z.array(z.string()), 'the root is not an object'],
  [z.object(Object.fromEntries([...'abcdefghijklmnopq'].map((name) => [name, z.string().nullish()]))), '17 unions'],
])('a schema that a provider would refuse is found: %#', (shape, fault) => {
  expect(faultsOf(shape)).toContain(fault);
});
