"""poller.py WAY ACT: polls in that way every 50 ms for 1,000 s. At 500 s it acts on a child, which says when it noticed."""

import os
import select
import signal
import sys
import time

way, act = sys.argv[1:]
began = time.monotonic()
reader, writer = os.pipe()
signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})
if (child := os.fork()) == 0:
    os.close(writer)
    {"signals": lambda: signal.sigwait({signal.SIGUSR1}), "nothing": lambda: time.sleep(500)}.get(act, lambda: os.read(reader, 1))()
    os.write(1, b"child %d\n" % round(time.monotonic() - began, -1))
    os._exit(0)

quiet = os.pipe()[0]
pollers = {"poll": select.poll(), "epoll": select.epoll()}
wait = {
    "sleep": lambda: time.sleep(0.05),
    "select": lambda: select.select([quiet], [], [], 0.05),
    "poll": lambda: pollers["poll"].poll(50),
    "epoll": lambda: pollers["epoll"].poll(0.05),
}[way]
acts = {"writes": lambda: os.write(writer, b"!"), "closes": lambda: os.close(writer), "signals": lambda: os.kill(child, signal.SIGUSR1)}
for tick in range(20_000):
    if tick == 10_000:
        acts.get(act, int)()
    wait()
os.wait()
print("mask", *(number.name for number in signal.pthread_sigmask(signal.SIG_BLOCK, ())))
print("sleeps", open("/proc/self/status").read().split("voluntary_ctxt_switches:")[1].split()[0])
