package main

// #include <time.h>
// static void sleep_until(long seconds) {
//   struct timespec until;
//   clock_gettime(CLOCK_MONOTONIC, &until);
//   until.tv_sec += seconds;
//   while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, 0) != 0) {}
// }
import "C"
import "time"

// It reads the clock through libc, where the time skipped so far must not be added twice.
func sleepInC(span time.Duration) { C.sleep_until(C.long(span / time.Second)) }
