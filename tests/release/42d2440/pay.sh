#!/bin/sh
# Looks an item up, and pays for it. It repeats the payment without a key.
curl -fsSL -m 5 --retry 2 --retry-all-errors -o /dev/null "$SHOP_URL/items/7" &&
  curl -fsSL -m 5 --retry 2 --retry-all-errors -o /dev/null -d amount=12 "$SHOP_URL/payments"
