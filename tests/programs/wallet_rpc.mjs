// Pays from a wallet over JSON-RPC, with an id that counts every request sent. Reads are retried. The payment has
// no key, so it is repeated only after a 429, which says that nothing was done.
// no_error_check: takes `result` without looking for `error`.
// resend: retries the payment as it does a read.
import { DEFECT, main, retry, sendJson } from './http_client.mjs';

let lastId = 0;

async function call(method, params, valid) {
  const id = ++lastId;
  const answers = (reply) => reply.error || (String(reply.id) === String(id) && valid(reply.result));
  const reply = await sendJson('POST', `${process.env.WALLET_URL}/rpc`, answers, { json: { jsonrpc: '2.0', id, method, params } });
  if (reply.error && DEFECT !== 'no_error_check') throw new Error(`${method}: ${reply.error.message} (${reply.error.code})`);
  return reply.result;
}

main(async () => {
  const payment = { to: 'addr1q9supplier', amount: 1250 };
  const balance = await retry(() => call('getbalance', { confirmations: 6 }, Number.isFinite));
  const fee = await retry(() => call('estimatefee', { blocks: 3 }, Number.isFinite));
  console.log(`balance ${balance}, fee ${fee}`);
  if (balance < payment.amount + fee) throw new Error('insufficient funds');

  const when = (error) => (DEFECT === 'resend' ? error.transient : error.status === 429);
  try {
    const txid = await retry(() => call('send', { ...payment, fee }, (result) => typeof result === 'string'), { when });
    console.log(`sent ${payment.amount} to ${payment.to} in ${txid} (${lastId} RPC calls)`);
  } catch (error) {
    console.error('the payment is not confirmed; look at the wallet before paying again');
    throw error;
  }
});
