"""Resuming under another boot id. Real reboots are in tests/guest/test_crash.py."""
import os
import resource
import shutil
import signal
import subprocess
import time

import pytest

from support.product import BINARY, Run, Started
from support.resuming import (SMALL, TIMED, cut_journal, kill_witnessed, killed_in_mid_load, resume,
                              simulated_boots)
from support.system_root import SystemRoot


def test_a_supervisor_known_to_have_died_fails_nothing_after_a_reboot(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    started = killed_in_mid_load(qualify, env=env)
    unexplained = shutil.copytree(started.folder, tmp_path / "unexplained")
    cut_journal(unexplained, "supervisor_lost")
    boot_id.write_text("second")
    assert qualify("report", unexplained, env=env).returncode == 3
    assert resume(qualify, started.folder, env=env).status == 0
    failed = resume(qualify, unexplained, env=env)
    (finding,) = failed.findings("run.unexpected_reboot", "fail")
    assert failed.status == 1 and "running: memory" in finding["message"]


def held(qualify, env, profile=TIMED):
    """A run in mid-load that neither ends nor dies, however slow the test is."""
    started = qualify.start(profile, env=env)
    started.worker("memory")
    started.process.send_signal(signal.SIGSTOP)
    return started


def crash(started):
    kill_witnessed(started)
    cut_journal(started.folder, "supervisor_lost")
    return started.folder


def test_a_boot_takes_up_each_run_that_the_crash_cut_off(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    given_up = crash(held(qualify, env))
    killed, *others = [held(qualify, env) for _ in range(3)]
    assert qualify.run(SMALL, env=env).status == 0
    kill_witnessed(killed)
    cut_off = [crash(started) for started in others]
    boot_id.write_text("second")
    assert qualify("resume", "--at-boot", env=env).returncode == 1
    for folder in cut_off:
        assert Run(folder).codes() == {"run.unexpected_reboot"}
        assert Run(folder).step("memory")["verdict"] == "pass"
    assert not any((folder / "report.json").exists() for folder in (given_up, killed.folder))
    assert qualify("resume", "--at-boot", env=env).returncode == 0


def test_a_boot_revives_no_run_when_the_latest_was_removed(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    given_up = crash(held(qualify, env))
    shutil.rmtree(qualify.run(SMALL, env=env).folder)
    boot_id.write_text("second")
    qualify("resume", "--at-boot", env=env)
    assert not any(record["type"] == "resume" for record in Run(given_up).journal)


def test_a_shutdown_stops_each_run_that_a_boot_took_up(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    long = {"stages": [{"duration": "1h", "steps": [SMALL]}]}
    folders = [crash(started) for started in [held(qualify, env, long) for _ in range(2)]]
    boot_id.write_text("second")
    log = tmp_path / "service.log"
    with log.open("w") as output:
        service = subprocess.Popen([BINARY, "resume", "--at-boot"], stdout=output,
                                   env={**qualify.environment, **env})
    try:
        for started in (Started(service, folder, log) for folder in folders):
            started.wait_until(lambda: len(started.records("step_start")) == 2)
    finally:
        service.terminate()
    assert service.wait(120) == 1
    for folder in folders:
        assert "SIGTERM" in Run(folder).not_tested and qualify("verify", folder).returncode == 0


@pytest.mark.parametrize("number, codes", [(signal.SIGKILL, {"run.unexpected_reboot"}),
                                           (signal.SIGTERM, set())])
def test_only_a_stop_from_outside_excuses_a_reboot(qualify, tmp_path, number, codes):
    boot_id, env = simulated_boots(tmp_path)
    SystemRoot(tmp_path / "root").hwmon(0, "coretemp", temp1_input=50000, temp1_crit=100000)
    started = qualify.start({"watch": [{"check": "sensors"}], **TIMED}, env=env)
    os.kill(started.worker("sensors"), number)
    assert started.finish().status == 3
    cut_journal(started.folder, "run_end")
    boot_id.write_text("second")
    run = resume(qualify, started.folder, env=env)
    assert (run.status, run.codes()) == (len(codes), codes), run


def test_a_finding_that_the_journal_refused_outlives_a_resume(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    root = SystemRoot(tmp_path / "root")
    cpu = root.hwmon(0, "coretemp", temp1_input=50000, temp1_crit=100000)
    watch = {"check": "sensors", "interval": "100ms"}
    started = qualify.start({"watch": [watch], **TIMED}, env=env)
    started.worker("sensors")
    started.worker("memory")
    started.process.send_signal(signal.SIGSTOP)
    size = (started.folder / "journal.jsonl").stat().st_size
    resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, (size + 50, size + 50))
    root.write(cpu, temp1_input=115000)
    time.sleep(1)
    started.process.send_signal(signal.SIGCONT)
    run = started.finish()
    assert run.status == 1 and "FAIL sensors.overheated" in run.output, run
    assert not (run.folder / "SHA256SUMS.minisig").exists()
    root.write(cpu, temp1_input=50000)
    boot_id.write_text("second")
    run = resume(qualify, run.folder, env=env)
    assert (run.status, run.codes()) == (1, {"sensors.overheated"}), run
    assert qualify("verify", run.folder).returncode == 0
    assert not list(tmp_path.rglob("unwritten*"))
