// Charges a card with a Stripe-style form, then issues a licence. If either fails it revokes the licence and refunds
// the charge. Both servers take an idempotency key in place of an id that never arrived.
// unawaited: does not await the refund, so the process ends before it is sent.
// retry_declines: retries the charge after any error, a refusal too.
import { randomUUID } from 'node:crypto';
import { DEFECT, hasId, main, remove, retry, sendJson, unlessMissing } from './http_client.mjs';

const { PAY_URL, LICENCES_URL } = process.env;

const flatten = (fields, prefix) => Object.entries(fields).flatMap(([name, value]) => {
  const path = prefix ? `${prefix}[${name}]` : name;
  return typeof value === 'object' ? flatten(value, path) : [[path, value]];
});

function pay(path, fields, key, policy) {
  const options = { body: new URLSearchParams(flatten(fields)), headers: { authorization: 'Bearer dummy', 'idempotency-key': key } };
  return retry(() => sendJson('POST', PAY_URL + path, hasId, options), policy);
}

main(async () => {
  const [chargeKey, licenceKey] = [randomUUID(), randomUUID()];
  const fields = { amount: 4900, currency: 'eur', source: 'tok_visa', metadata: { order: 'W-3081', items: ['pro-annual'] } };
  let charge;
  try {
    charge = await pay('/v1/charges', fields, chargeKey, DEFECT === 'retry_declines' ? { when: () => true } : {});
    console.log(`charged 49.00 EUR as ${charge.id}`);
    const options = { json: { plan: 'pro-annual', charge: charge.id }, headers: { 'idempotency-key': licenceKey } };
    const licence = await retry(() => sendJson('POST', `${LICENCES_URL}/licences`, hasId, options));
    console.log(`order W-3081 is complete, licence ${licence.id}`);
  } catch (error) {
    console.error(`order W-3081 failed, rolling back: ${error.message}`);
    const escalate = (cause) => console.error(`MANUAL ACTION for W-3081: ${cause.message}`);
    if (charge) await remove(`${LICENCES_URL}/licences/${licenceKey}`).catch(escalate);
    const refund = pay('/v1/refunds', { charge: charge?.id ?? chargeKey, metadata: { order: 'W-3081' } }, `refund-${chargeKey}`)
      .catch(unlessMissing).catch(escalate);
    if (DEFECT !== 'unawaited') await refund;
    return 1;
  }
});
