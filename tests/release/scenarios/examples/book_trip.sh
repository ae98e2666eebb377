#!/bin/sh
# book_trip.sh TRIP: books a flight and a car, or neither.
trip=${1:?name the trip}
begun=""

send() {
  curl -fsS --retry 3 --retry-all-errors --max-time 5 "$@"
}

for url in "$FLIGHTS_URL" "$CARS_URL"; do
  # Noted before it is tried, and by our own key: a booking whose reply is lost may exist all the same.
  begun="$url $begun"
  send -H "Idempotency-Key: $trip" -d "trip=$trip" "$url/bookings" && continue
  for booked in $begun; do
    curl -sS --retry 3 --retry-all-errors --max-time 5 -X DELETE "$booked/bookings/$trip"
  done
  echo "The trip was not booked."
  exit 1
done
