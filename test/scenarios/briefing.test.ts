import { test } from 'vitest';
import { briefAReviewer } from '../pull-request/briefing.ts';
import { FAKE_FORGES } from '../support/forges/fake-forges.ts';

test.each(FAKE_FORGES)('a reviewer is briefed on %s', (_, start) => briefAReviewer(start));
