"""Times `qualify report` on the journals of 36 and 360 hours of 24 disks. It needs 700 MB in /tmp.

The long journal is rendered once while the short one is rendered ten times, so that both meet the
same load on the machine. The peer is Python's json module, which only parses the short one's lines.
"""
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.long_run import LongRun  # noqa: E402
from support.product import BINARY  # noqa: E402

PEER = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
FACTOR = 10


def cpu_seconds(command, status, output):
    with output.open("wb") as file:
        process = subprocess.Popen(command, stdout=file)
        _, ended, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ended) == status, command
    return usage.ru_utime + usage.ru_stime


def render(folder):
    return cpu_seconds([BINARY, "report", folder, "--format", "html"], 1, folder / "report.html")


def main():
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor() as pool:
        short, long = (LongRun(hours).write(Path(name, f"{hours} h"))
                       for hours in (36, 36 * FACTOR))
        pending = pool.submit(render, long)
        seconds = {short: sum(render(short) for _ in range(FACTOR)) / FACTOR,
                   long: pending.result()}
        peer = cpu_seconds([sys.executable, "-c", PEER, short / "journal.jsonl"], 0, short / "peer")
        for folder, taken in seconds.items():
            journal, page = ((folder / file).stat().st_size / 1e6
                             for file in ("journal.jsonl", "report.html"))
            print(f"{folder.name}: journal {journal:.0f} MB, {taken:.2f} s, HTML {page:.2f} MB")
        print(f"the long one takes {seconds[long] / seconds[short]:.1f} times as long")
        print(f"the short one takes {seconds[short] / peer:.2f} times as long as the peer")


if __name__ == "__main__":
    main()
