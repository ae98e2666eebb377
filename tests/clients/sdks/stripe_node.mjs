// Stripe's Node SDK makes a payment twice under one key, and prints what comes of each.
import Stripe from 'stripe';

const { STRIPE_HOST: host, STRIPE_PORT: port } = process.env;
const stripe = new Stripe('sk_test_dummy', { host, port, protocol: 'http', maxNetworkRetries: 0 });
for (let time = 0; time < 2; time++) {
  await stripe.paymentIntents.create({ amount: 5, currency: 'eur', metadata: { order: '7' } }, { idempotencyKey: 'order-7' })
    .then(intent => console.log(intent.order), error => console.log(error.type.replace('Stripe', '').replace('API', 'Api')));
}
