"""The memory check, with faults written into its worker from outside."""
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.product import BINARY, Run

MiB = 1 << 20
SIZE = 24 * MiB


def start(qualify, **options):
    """A long run, and its worker's process id."""
    step = {"check": "memory", "size": f"{SIZE}B", "threads": 1, **options}
    started = qualify.start({"stages": [{"duration": "1h", "steps": [step]}]})
    return started, started.worker("memory")


def stop(started):
    started.process.send_signal(signal.SIGINT)
    return started.finish()


def find_mapping(pid):
    """The address and flags of the memory under test."""
    found = re.findall(r"^([0-9a-f]+)-([0-9a-f]+) rw-p.*?^VmFlags:(.*?)$",
                       Path(f"/proc/{pid}/smaps").read_text(), re.M | re.S)
    (only,) = [(int(first, 16), flags.split()) for first, end, flags in found
               if int(end, 16) - int(first, 16) == SIZE]
    return only


def is_frozen(pid):
    return all("State:\tT" in (task / "status").read_text()
               for task in Path(f"/proc/{pid}/task").iterdir())


def flip(pid, address, bit):
    """Freezes the worker meanwhile, so that the byte cannot change between our read and write."""
    os.kill(pid, signal.SIGSTOP)
    try:
        while not is_frozen(pid):
            time.sleep(0.001)
        with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
            (byte,) = os.pread(memory.fileno(), 1, address + bit // 8)
            os.pwrite(memory.fileno(), bytes([byte ^ 1 << bit % 8]), address + bit // 8)
    except PermissionError:
        pytest.skip("this user may not write to another process's memory")
    finally:
        os.kill(pid, signal.SIGCONT)


def test_healthy_memory_passes(qualify):
    run = qualify.run({"check": "memory", "size": "16MiB"})
    assert run.status == 0, run
    measured = run.step("memory")["measurements"]
    assert measured["tested_bytes"] == 16 * MiB < measured["system_bytes"]
    assert measured["passes"] == 1
    assert measured["bytes_read"] == measured["bytes_written"] + 16 * MiB


def test_a_timed_stage_repeats_until_its_end(qualify):
    run = qualify.run({"stages": [{"duration": "2s", "steps": [
        {"check": "memory", "size": "1MiB", "threads": 1, "algorithms": ["address"]}]}]})
    assert run.status == 0, run
    assert run.step("memory")["measurements"]["passes"] > 1


def test_every_flip_is_reported_at_once(qualify):
    started, pid = start(qualify)
    base, _ = find_mapping(pid)
    chance = random.Random(1)
    flips = {(base + 8 * chance.randrange(SIZE // 8), chance.randrange(64)) for _ in range(40)}
    for address, bit in flips:
        time.sleep(chance.uniform(0, 0.02))
        flip(pid, address, bit)
    started.wait_until(lambda: re.search(r"FAIL +memory\.miscompare", started.log.read_text()))
    run = stop(started)
    assert run.status == 1, run
    findings = run.findings("memory.miscompare")
    assert {finding["part"] for finding in findings} == {"memory"}
    details = [finding["details"] for finding in findings]
    assert sorted((int(detail["virtual_address"], 16),
                   int(detail["expected"], 16) ^ int(detail["observed"], 16))
                  for detail in details) == sorted((address, 1 << bit) for address, bit in flips)
    assert all("physical_address" in detail or "no_physical_address" in detail
               for detail in details)


def test_a_stop_verifies_memory_before_releasing_it(qualify):
    started, pid = start(qualify, algorithms=["fade"], fade_time="1h")
    flip(pid, find_mapping(pid)[0] + SIZE - 8, 63)
    run = stop(started)
    assert run.status == 1, run
    assert run.codes() == {"memory.miscompare"}


def test_a_killed_worker_is_not_bad_memory(qualify):
    started, pid = start(qualify, algorithms=["fade"], fade_time="1h")
    assert Path(f"/proc/{pid}/oom_score_adj").read_text() == "1000\n"
    _, flags = find_mapping(pid)
    os.kill(pid, signal.SIGKILL)
    run = started.finish()
    assert run.status == 3, run
    assert not run.codes()
    assert ("lo" in flags) != ("locked in RAM" in run.not_tested)


def test_memory_that_cannot_be_locked_is_tested_and_listed(qualify):
    limit = (64 * 1024, 64 * 1024)
    drop = []
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("setpriv is missing")
        drop = ["setpriv", "--bounding-set=-ipc_lock", "--inh-caps=-ipc_lock"]
    folder = qualify.folder / "unlocked"
    profile = qualify.profile({"check": "memory", "size": "4MiB"})
    done = subprocess.run([*drop, BINARY, "run", profile, "--out", folder], capture_output=True,
                          env=qualify.environment, text=True, timeout=300,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_MEMLOCK, limit))
    assert done.returncode == 0, done
    assert "may lock only 64 KiB" in Run(folder).not_tested


def test_a_size_that_does_not_fit_is_incomplete(qualify):
    step = {"check": "memory", "size": "900TiB"}
    plan = qualify("plan", qualify.profile(step))
    assert "does not fit" in plan.stdout + plan.stderr
    run = qualify.run(step)
    assert run.status == 3, run
    assert "does not fit" in run.output


@pytest.mark.parametrize("options, cause", [
    ({"size": "4KiB"}, "at least 1 MiB"),
    ({"algorithms": []}, "at least one"),
    ({"algorithms": ["marsh"]}, "march"),
])
def test_a_bad_option_is_refused(qualify, options, cause):
    run = qualify.run({"check": "memory", **options})
    assert run.status == 2
    assert cause in run.output
