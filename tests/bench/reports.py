"""Times `qualify report` on the journals of 36 and 360 hours of 24 disks. It needs 700 MB in /tmp.

The peer is Python's json module, which only parses the same lines. Times are CPU seconds, the least
of three runs.
"""
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from support.long_run import LongRun  # noqa: E402
from support.product import BINARY  # noqa: E402

PEER = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"
ROUNDS = 3


def measure(command, status, output):
    with output.open("wb") as file:
        process = subprocess.Popen(command, stdout=file)
        _, ended, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(ended) == status, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def main():
    seconds = {}
    for hours in (36, 360):
        with tempfile.TemporaryDirectory() as name:
            folder = LongRun(hours).write(Path(name))
            journal, page = folder / "journal.jsonl", folder / "report.html"
            seconds[hours], memory = min(
                measure([BINARY, "report", folder, "--format", "html"], 1, page)
                for _ in range(ROUNDS))
            print(f"{hours} h: journal {journal.stat().st_size / 1e6:.0f} MB, "
                  f"{seconds[hours]:.2f} s, {memory / 1e6:.0f} MB of memory, "
                  f"HTML {page.stat().st_size / 1e6:.2f} MB", flush=True)
            if hours == 36:
                peer, _ = min(measure([sys.executable, "-c", PEER, journal], 0, folder / "peer")
                              for _ in range(ROUNDS))
                print(f"peer: {peer:.2f} s; ours takes {seconds[hours] / peer:.2f} times that")
    print(f"ten times the journal takes {seconds[360] / seconds[36]:.1f} times as long")


if __name__ == "__main__":
    main()
