"""Time one job through priorly and through its peers, in turns, and print the ratios."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

_ROUNDS = 5
_SECONDS_A_JOB = 20


@dataclass
class Job:
    """``target`` is the wanted ratio over each peer; those in ``also`` are only reported.

    ``check`` takes our answer and a peer's.
    """

    name: str
    ours: Callable[[], Any]
    peers: dict[str, Callable[[], Any]]
    target: float
    check: Callable[[Any, Any], bool] | None = None
    also: dict[str, Callable[[], Any]] = field(default_factory=dict)


def run(job):
    """Print one line for each peer. Returns whether every answer matched."""
    calls = {"priorly": job.ours} | job.peers | job.also
    answers = {name: call() for name, call in calls.items()}
    best = dict.fromkeys(calls, float("inf"))
    deadline = time.perf_counter() + _SECONDS_A_JOB
    for _ in range(_ROUNDS):
        for name, call in calls.items():
            started = time.perf_counter()
            call()
            best[name] = min(best[name], time.perf_counter() - started)
        if time.perf_counter() > deadline:
            break
    print(f"{job.name}: {_duration(best['priorly'])}")
    all_match = True
    for name in job.peers | job.also:
        ratio = best[name] / best["priorly"]
        verdict = f"{'meets' if ratio >= job.target else 'MISSES'} {job.target:g}x"
        matches = job.check is None or job.check(answers["priorly"], answers[name])
        all_match = all_match and matches
        notes = (verdict if name in job.peers else "") + ("" if matches else "  ANSWERS DIFFER")
        print(f"    {name:<36}{_duration(best[name]):>10}{ratio:>9.2f}x  {notes}", flush=True)
    return all_match


def _duration(seconds):
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.3g} µs"
