"""How fast the tape check makes and verifies data, on one core, for a drive that takes no time.

    make test-programs && /usr/bin/python3 tests/bench/tape.py

The stand-in copies each block once in each direction, and that is inside the figures. Its cartridge
is short, so that the copy stays in the caches; the check itself only ever holds one block.
"""
import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.mock_tape import SERIAL, MockTape  # noqa: E402
from support.product import Product  # noqa: E402

LTO_9_RATE = 400e6


def measure(seconds=2, block_size="256KiB"):
    """The write and read rates of one run's long mode, in bytes a second."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        tape = MockTape(Path(name), capacity=8 << 20)
        core = {max(os.sched_getaffinity(0))}
        step = {"check": "tape", "block_sizes": block_size}
        run = Product(Path(name)).run({"stages": [{"duration": f"{seconds}s", "steps": [step]}]},
                                      "--destroy", SERIAL, env=tape.environment,
                                      preexec_fn=lambda: os.sched_setaffinity(0, core))
        assert run.status == 0, run
        measured = run.step("tape")["measurements"]
        return {way: measured[f"stream_{way}_bytes_per_second"] for way in ("write", "read")}


def main():
    runs = [measure() for _ in range(5)]
    for way in ("write", "read"):
        rate = statistics.median(run[way] for run in runs)
        print(f"{way}: {rate / 1e9:.1f} GB/s, {rate / LTO_9_RATE:.1f} times LTO-9")


if __name__ == "__main__":
    main()
