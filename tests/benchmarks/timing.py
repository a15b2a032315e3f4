"""Measuring calls and processes, and printing the result beside its target."""

import subprocess
import sys
import time
from contextlib import suppress
from math import inf

import psutil

RTLS = [sys.executable, "-m", "rtlslib"]
missed = []


def seconds(call, repeats=5, limit=10):
    """The best of several runs; of fewer if they are long."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
        if sum(times) > limit and len(times) > 1:
            break
    return min(times)


def in_turns(calls, rounds=8):
    """Each call's best time, from turns that share the machine's slow and quick spells."""
    best = {}
    for _ in range(rounds):
        for name, call in calls.items():
            if best.get(name, 0) < 1:
                time.sleep(0.1)  # the threads of the call before spin for a while
                best[name] = min(seconds(call, 10, limit=0.5), best.get(name, inf))
    return best


def process(*command):
    """A command's seconds, and the peak memory in GB of the largest process under it."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = psutil.Popen([str(word) for word in command], **quiet)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, *(p.memory_info().rss for p in [running, *running.children(True)]))
        with suppress(psutil.TimeoutExpired):
            if running.wait(0.05):
                raise RuntimeError(f"failed: {command}")
            return time.perf_counter() - start, peak / 1e9


def command_seconds(*command, repeats=3):
    words = [str(word) for word in command]
    return seconds(lambda: subprocess.run(words, check=True, capture_output=True), repeats)


def line(work, measured, met=None, target=""):
    verdict = "" if met is None else f"{'met' if met else 'MISSED'}: {target}"
    print(f"  {work:<46}{measured:<52}{verdict}", flush=True)
    if met is not None and not met:
        missed.append(work)


def faster(work, ours, peers, target=None):
    """Print and return how many times as fast as the fastest peer we are."""
    name = min(peers, key=peers.get)
    ratio = peers[name] / ours
    measured = f"{ours:.4f} s, {name} {peers[name]:.4f} s: {ratio:.1f}x"
    line(work, measured, target and ratio >= target, f"{target}x")
    return ratio


def at_most(work, value, limit, unit):
    line(work, f"{value:.2f} {unit}", value <= limit, f"at most {limit}")
