"""Stripe's Python SDK makes a payment twice under one key, and prints what comes of each."""
import os

import stripe

client = stripe.StripeClient("sk_test_dummy", base_addresses={"api": os.environ["STRIPE_URL"]}, max_network_retries=0)
for _ in range(2):
    try:
        print(client.v1.payment_intents.create({"amount": 5, "currency": "eur", "metadata": {"order": "7"}}, {"idempotency_key": "order-7"})["order"])
    except stripe.StripeError as error:
        print(type(error).__name__.replace("API", "Api"))
