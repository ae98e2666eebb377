#!/bin/sh
# `backoff.sh URL` asks four times, with curl and wget in turn, and waits 1 s, 8 s and 64 s in between.
with_curl() { curl -q --noproxy '*' -fs --max-time 600 "$1"; }
with_wget() { wget --no-config --no-proxy -q -O - --tries 1 "$1"; }

with_curl "$1" && exit
sleep 1
with_wget "$1" && exit
timeout 8 sleep 1000
with_curl "$1" && exit
sleep 64
with_wget "$1"
