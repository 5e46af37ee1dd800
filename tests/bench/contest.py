"""Runs contenders in alternation, and prints medians and ratios."""
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.product import ROOT, Product  # noqa: E402

REPEATS = int(os.environ.get("REPEATS", 3))
PEERS = ROOT / "build/bench"
os.environ["PATH"] += ":/usr/sbin:/sbin"


def medians(**contenders):
    """Each contender gives a dict of figures. The result has their medians, by contender."""
    runs = {name: [] for name in contenders}
    for _ in range(REPEATS):
        for name, contender in contenders.items():
            runs[name].append(contender())
    return {name: {figure: statistics.median(run[figure] for run in results)
                   for figure in results[0]} for name, results in runs.items()}


def row(work, ours, peer, theirs, target):
    print(f"| {work} | {ours:.3g} | {peer} | {theirs:.3g} | {ours / theirs:.2f} | {target} |",
          flush=True)


def timed(work):
    """The whole of `work`, by the clock and by its processes' user CPU time."""
    def user():
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime

    began, spent = time.monotonic(), user()
    work()
    return {"seconds": time.monotonic() - began, "user": user() - spent}


def output_of(*command):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True,
                          check=True).stdout


def number_in(text, pattern):
    return float(re.search(pattern, text)[1])


def qualify(step, *flags, duration="none"):
    """The measurements of a run that must pass."""
    with tempfile.TemporaryDirectory() as folder:
        run = Product(Path(folder)).run({"stages": [{"duration": duration, "steps": [step]}]},
                                        *flags, timeout=None)
        assert run.status == 0, run
        return run.report["steps"][0]["measurements"]
