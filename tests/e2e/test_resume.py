"""Runs that were killed or stopped. QUALIFY_KILLS sets the number of random kills."""
import json
import os
import random
import re
import shutil
import signal
import subprocess
import time

import pytest

from support.faulty_disk import faulty_file
from support.product import BINARY, Run, Started, is_alive
from support.system_root import SystemRoot

SMALL = {"check": "memory", "size": "4MiB", "threads": 1}
TIMED = {"stages": [{"duration": "4s", "steps": [SMALL]}]}
MIXED = {"watch": [{"check": "mce", "optional": True, "fast_polling": False}],
         "stages": [{"steps": [{"check": "disk", "max_latency": "none"}, SMALL]},
                    {"steps": [{"check": "filesystem", "size": "8MiB", "files": 50,
                                "seeks": 50, "max_latency": "none",
                                "min_write_rate": "none", "min_read_rate": "none"},
                               {"check": "disk", "passes": 1, "max_latency": "none"}]}]}


def resume(qualify, folder, *flags, **options):
    done = qualify("resume", folder, *flags, **options)
    return Run(folder, done.returncode, done.stdout + done.stderr)


def kill(started):
    """Kills the supervisor alone, and waits for its workers to follow."""
    started.process.kill()
    started.process.wait()
    deadline = time.monotonic() + 60
    while any(is_alive(record["pid"]) for record in started.records("step_start")):
        assert time.monotonic() < deadline, "a worker was left behind"
        time.sleep(0.01)


def killed_in_mid_load(qualify, profile=TIMED, **options):
    started = qualify.start(profile, **options)
    started.worker("memory")
    kill(started)
    deadline = time.monotonic() + 60
    while not started.records("supervisor_lost"):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return started


@pytest.mark.parametrize("seed", range(int(os.environ.get("QUALIFY_KILLS", 6))))
def test_a_kill_at_a_random_moment_loses_nothing(qualify, tmp_path, seed):
    chance = random.Random(seed)
    faults = ["flip:at=5M,bit=2"] if seed % 2 else []
    (tmp_path / "data").mkdir()
    with faulty_file("16M", "speed:rate=200M", *faults) as disk:
        started = qualify.start(MIXED, "--destroy", disk, "--dir", tmp_path / "data")
        started.wait_until(lambda: started.records("run_start"))
        time.sleep(chance.uniform(0, 1.3))
        kill(started)
        run = resume(qualify, started.folder)
    assert (run.status, run.codes()) == ((1, {"disk.corrupt"}) if faults else (0, set())), run
    assert all(step["verdict"] != "incomplete" for step in run.report["steps"]), run
    assert run.codes("warn") == set() and qualify("verify", run.folder).returncode == 0
    kept = [finding["message"] for finding in run.findings()]
    for message in re.findall(r"^FAIL \S+  \S+  (.*)", started.log.read_text(), re.M):
        assert message in kept
    assert list((tmp_path / "data").iterdir()) == []


def test_downtime_earns_no_credit(qualify):
    started = qualify.start(TIMED)
    started.wait_until(lambda: any(record["clock"] >= 1 for record in started.records("progress")))
    kill(started)
    time.sleep(2)
    run = resume(qualify, started.folder)
    step = run.step("memory")
    assert (run.status, step["attempts"]) == (0, 2), run
    clocks = [record["clock"] for record in run.journal if record["type"] == "step_end"]
    credited = max(record["clock"] for record in started.records("progress")
                   if record["elapsed"] <= started.records("resume")[0]["elapsed"])
    assert credited + clocks[0] >= 4


def test_a_stopped_run_goes_on_and_is_signed_anew(qualify):
    started = qualify.start(TIMED)
    started.worker("memory")
    assert qualify("stop", started.folder).returncode == 0
    assert started.finish().status == 3
    assert resume(qualify, started.folder, "--at-boot").status == 0
    assert Run(started.folder).report["verdict"] == "incomplete"
    assert resume(qualify, started.folder).status == 0
    assert qualify("verify", started.folder).returncode == 0
    course = re.findall(r"Z  The run (\w+)", (started.folder / "report.txt").read_text())
    assert course == ["started", "ended", "was", "ended"]
    before = (started.folder / "journal.jsonl").read_bytes()
    again = resume(qualify, started.folder)
    assert again.status == 0 and "already ended" in again.output
    assert (started.folder / "journal.jsonl").read_bytes() == before


def test_a_dead_run_is_reported_and_signed_elsewhere(qualify, tmp_path):
    started = killed_in_mid_load(qualify)
    copy = shutil.copytree(started.folder, tmp_path / "copy")
    with (copy / "journal.jsonl").open("a") as journal:
        journal.write('{"type":"find')
    elsewhere = {"QUALIFY_STATE_DIR": str(tmp_path / "elsewhere")}
    assert json.loads(qualify("status", copy, "--json").stdout)["state"] == "interrupted"
    assert qualify("report", copy, env=elsewhere).returncode == 3
    assert qualify("sign", copy, env=elsewhere).returncode == 0
    assert qualify("verify", copy, env=elsewhere).returncode == 0
    assert Run(copy).report["journal"]["torn_records"] == 1
    assert resume(qualify, copy).status == 0
    assert '{"type":"find' in (copy / "journal.jsonl").read_text()


def test_damage_is_named_and_never_passes(qualify):
    run = qualify.run(SMALL)
    journal = run.folder / "journal.jsonl"
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:3] + lines[4:]))
    done = qualify("report", run.folder)
    assert done.returncode == 3 and "damaged at line 4" in done.stdout
    assert qualify("sign", run.folder).returncode == 0 and run.report["verdict"] == "incomplete"
    journal.write_text("".join(lines[:3] + lines[4:-1]))
    refused = resume(qualify, run.folder)
    assert refused.status == 2 and "damaged" in refused.output


def test_a_reformatted_disk_needs_fresh_consent(qualify, tmp_path):
    disk = tmp_path / "disk.img"
    disk.write_bytes(bytes(16 << 20))
    profile = {"stages": [{"steps": [{"check": "disk"}]},
                          {"duration": "1h", "steps": [{"check": "disk"}]}]}
    started = qualify.start(profile, "--destroy", disk, "--destroy-existing-data")
    started.wait_until(lambda: len(started.records("step_start")) == 2)
    kill(started)
    subprocess.run(["/sbin/mkfs.ext4", "-qF", disk], check=True)
    before = disk.read_bytes()
    run = resume(qualify, started.folder)
    assert run.status == 3 and "consent" in run.not_tested and run.findings() == [], run
    assert disk.read_bytes() == before


def simulated_boots(tmp_path):
    """The file that holds the boot id, and the environment in which it counts."""
    random_folder = tmp_path / "root/proc/sys/kernel/random"
    random_folder.mkdir(parents=True)
    (tmp_path / "root/sys/block").mkdir(parents=True)
    for name in ("meminfo", "self"):
        (tmp_path / "root/proc" / name).symlink_to(f"/proc/{name}")
    (random_folder / "boot_id").write_text("first")
    return random_folder / "boot_id", {"QUALIFY_SIMULATE_ROOT": str(tmp_path / "root")}


def cut_journal(folder, kind):
    """As if the machine had gone down just before the last record of that kind."""
    lines = (folder / "journal.jsonl").read_text().splitlines(keepends=True)
    last = max(i for i, line in enumerate(lines) if json.loads(line)["type"] == kind)
    (folder / "journal.jsonl").write_text("".join(lines[:last]))
    (folder / "SHA256SUMS.minisig").unlink(missing_ok=True)


def test_a_supervisor_known_to_have_died_fails_nothing_after_a_reboot(qualify, tmp_path):
    """A real reboot, which does fail, is in tests/guest/test_crash.py."""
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


def crashed(qualify, env, profile=TIMED):
    folder = killed_in_mid_load(qualify, profile, env=env).folder
    cut_journal(folder, "supervisor_lost")
    return folder


def test_a_boot_takes_up_each_run_that_the_crash_cut_off(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    given_up = crashed(qualify, env)
    time.sleep(1.1)
    boot_id.write_text("second")
    killed = killed_in_mid_load(qualify, env=env).folder
    cut_off = [crashed(qualify, env) for _ in range(2)]
    assert qualify.run(SMALL, env=env).status == 0
    boot_id.write_text("third")
    assert qualify("resume", "--at-boot", env=env).returncode == 1
    for folder in cut_off:
        assert Run(folder).codes() == {"run.unexpected_reboot"}
        assert Run(folder).step("memory")["verdict"] == "pass"
    assert not (given_up / "report.json").exists() and not (killed / "report.json").exists()
    assert qualify("resume", "--at-boot", env=env).returncode == 0


def test_a_shutdown_stops_each_run_that_a_boot_took_up(qualify, tmp_path):
    boot_id, env = simulated_boots(tmp_path)
    long = {"stages": [{"duration": "1h", "steps": [SMALL]}]}
    folders = [crashed(qualify, env, long) for _ in range(2)]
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


def start_watched(qualify, tmp_path, duration):
    root = SystemRoot(tmp_path / "root")
    root.hwmon(0, "coretemp", temp1_input=50000, temp1_crit=100000)
    stage = {"duration": duration, "steps": [{"check": "cpu", "threads": 1}]}
    started = qualify.start({"watch": [{"check": "sensors"}], "stages": [stage]}, env=root.env)
    return started, root.env


def test_a_resumed_load_is_watched_again(qualify, tmp_path):
    started, env = start_watched(qualify, tmp_path, "1h")
    os.kill(started.worker("cpu"), signal.SIGTERM)
    assert started.finish().step("sensors")["verdict"] == "pass"
    assert qualify("resume", started.folder, "--detach", env=env).returncode == 0
    try:
        deadline = time.monotonic() + 60
        while [record["check"] for record in started.records("step_start")].count("cpu") < 2:
            assert time.monotonic() < deadline
            time.sleep(0.02)
    finally:
        qualify("stop", started.folder, env=env)
    assert Run(started.folder).step("sensors")["attempts"] == 2


def test_the_load_does_not_outlast_a_terminated_watch(qualify, tmp_path):
    started, _ = start_watched(qualify, tmp_path, "1h")
    started.worker("cpu")
    os.kill(started.worker("sensors"), signal.SIGTERM)
    run = started.finish(timeout=60)
    assert run.status == 3 and "sensors watch got SIGTERM" in run.step("cpu")["reason"], run


def test_the_load_does_not_outlast_its_heat_guard(qualify, tmp_path):
    started, env = start_watched(qualify, tmp_path, "1h")
    started.worker("cpu")
    os.kill(started.worker("sensors"), signal.SIGKILL)
    run = started.finish(timeout=60)
    assert run.status == 3 and "sensors watch was lost" in run.step("cpu")["reason"], run
    assert run.findings() == [] and "killed" in run.step("sensors")["reason"]
    assert qualify("resume", started.folder, "--detach", env=env).returncode == 0
    qualify("stop", started.folder, env=env)
    assert run.step("sensors")["attempts"] == 2


def test_an_altered_run_is_not_signed_anew(qualify):
    started = qualify.start({"stages": [{"duration": "1h", "steps": [SMALL]}]})
    started.worker("memory")
    assert qualify("stop", started.folder).returncode == 0
    for name in ("journal.jsonl", "profile.yaml"):
        path = started.folder / name
        signed = path.read_text()
        path.write_text("".join(signed.splitlines(keepends=True)[:-1]))
        refused = resume(qualify, started.folder, timeout=60)
        assert refused.status == 2 and f"{name} was altered" in refused.output, refused
        path.write_text(signed)
    assert qualify("verify", started.folder).returncode == 0


def test_waiting_for_a_suspended_supervisor_earns_no_credit(qualify, tmp_path):
    disk = tmp_path / "disk.img"
    disk.write_bytes(bytes(16 << 20))
    stage = {"duration": "1h", "steps": [{"check": "disk", "max_latency": "none"}]}
    started = qualify.start({"stages": [stage]}, "--destroy", disk)
    started.worker("disk")
    started.process.send_signal(signal.SIGSTOP)
    time.sleep(5)
    started.process.send_signal(signal.SIGCONT)
    assert qualify("stop", started.folder).returncode == 0
    (start,), (end,) = started.records("step_start"), started.records("step_end")
    assert end["clock"] < end["elapsed"] - start["elapsed"] - 1
