// Delivers one event to three receivers, signed anew for each attempt. Receivers drop an event id that they know.
// It goes on after a receiver fails, and exits 1 at the end if any did.
// last_wins: the exit code is that of the last receiver.
// new_event: builds the event, with its id, for each attempt.
import { createHmac, randomUUID } from 'node:crypto';
import { DEFECT, main, retry, send } from './http_client.mjs';

const RECEIVERS = {
  crm: `${process.env.CRM_URL}/hooks/billing`,
  ledger: `${process.env.LEDGER_URL}/webhook`,
  chat: `${process.env.CHAT_URL}/incoming/T0421`,
};

const makeEvent = () => ({ id: `evt_${randomUUID()}`, type: 'invoice.paid', created: Date.now(), data: { invoice: 'INV-552', total: 18000 } });

function deliver(url, event) {
  const [body, stamp] = [JSON.stringify(event), Math.floor(Date.now() / 1000)];
  const signature = createHmac('sha256', 'dummy').update(`${stamp}.${body}`).digest('hex');
  return send('POST', url, { body, headers: { 'content-type': 'application/json', 'x-hook-signature': `t=${stamp},v1=${signature}` } });
}

main(async () => {
  const event = makeEvent();
  let failed = false;
  for (const [name, url] of Object.entries(RECEIVERS)) {
    try {
      const { status } = await retry(() => deliver(url, DEFECT === 'new_event' ? makeEvent() : event));
      console.log(`ok    ${name} ${status}`);
      if (DEFECT === 'last_wins') failed = false;
    } catch (error) {
      console.log(`FAIL  ${name} ${error.message}`);
      failed = true;
    }
  }
  return failed ? 1 : 0;
});
