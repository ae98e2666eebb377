#!/bin/sh
# Books a flight and a car. Its bug: it takes a failed request to mean that nothing was booked.
flight=$(curl -sf --retry 2 -d '{"seat":"12A"}' "$FLIGHTS_URL/bookings" | cut -d '"' -f 4)
[ -n "$flight" ] || exit 1
if ! curl -sf -d '{"days":3}' "$CARS_URL/rentals"; then
  echo "no car; cancelling flight $flight"
  curl -sf --retry 2 -X DELETE "$FLIGHTS_URL/bookings/$flight"
  exit 1
fi
