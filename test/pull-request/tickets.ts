import { SHARE } from './gitlab-scenes.ts';
import { finds } from './scene.ts';

export const DIVIDE = 'Divide the amount by the number of guests';
export const ROUND = 'Round each share to whole cents';
export const TIP = 'Offer to add a tip before sharing';
export const BODY = `People want to split a bill.\n\n- [ ] ${DIVIDE}\n- [ ] **Round** each share to whole cents\n- [ ] ${TIP}\n- [ ] Looks good on a phone`;

export const met = (quote: string, fields = {}) => ({
  ...{ ticket: '#1', quote, status: 'met', claimed: true, note: '' },
  ...{ path: SHARE.path, startLine: 14, code: SHARE.quote, ...fields },
});
export const unmet = (quote: string, title: string, fields = {}) =>
  met(quote, {
    status: 'not-met',
    note: 'Nothing does it.',
    comment: { title, body: 'Add it.', severity: 'major', confidence: 90 },
    ...fields,
  });
export const lists =
  (...requirements: object[]) =>
  () => ({ requirements });
export const states = ({ tickets }) => tickets.flatMap(({ requirements }) => requirements.map(({ status }) => status));
export const prompts = ({ calls }) => calls.map(({ prompt }) => prompt).join('\n');

/** A merge request with no defect of its own, in a project whose issue 1 is the ticket. */
export async function openWithTicket(gitlab, description: string, issue = {}, settings = {}) {
  const scene = await gitlab.open({ description: description.includes('REF') ? '' : description }, settings);
  const ticket = await scene.project.createIssue({ title: 'Split the bill', body: BODY, ...issue });
  if (description.includes('REF')) await scene.pr.edit({ description: description.replace('REF', ticket.reference) });
  scene.model.script = { find: finds([]), requirements: lists() };
  return { ...scene, ticket };
}
