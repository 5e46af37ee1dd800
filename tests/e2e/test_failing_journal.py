"""The journal's own disk goes wrong. A full one is in tests/guest/test_crash.py."""
import os
import resource
import shutil
import signal
import time

import pytest

from support.faulty_disk import faulty_loop
from support.filesystems import ext4_on
from support.product import is_alive
from support.resuming import SMALL, TIMED, resume, simulated_boots
from support.system_root import SystemRoot


def limit_files(started):
    size = (started.folder / "journal.jsonl").stat().st_size
    resource.prlimit(started.process.pid, resource.RLIMIT_FSIZE, (size + 50, size + 50))


def test_a_failing_journal_stops_the_load(qualify):
    started = qualify.start({"stages": [{"duration": "1h", "steps": [SMALL]}]})
    worker = started.worker("memory")
    limit_files(started)
    run = started.finish()
    assert run.status == 3 and "the journal cannot be written" in run.output, run
    assert not is_alive(worker)
    assert qualify("report", run.folder).returncode == 3


@pytest.mark.parametrize("folder_takes_files", [True, False])
def test_a_refused_finding_outlives_a_rescue_and_a_reboot(qualify, tmp_path, folder_takes_files):
    boot_id, env = simulated_boots(tmp_path)
    root = SystemRoot(tmp_path / "root")
    cpu = root.hwmon(0, "coretemp", temp1_input=50000, temp1_crit=100000)
    started = qualify.start({"watch": [{"check": "sensors", "interval": "100ms"}], **TIMED},
                            env=env)
    started.worker("memory")
    started.process.send_signal(signal.SIGSTOP)
    limit_files(started)
    spill = started.folder / "unwritten.json"
    if not folder_takes_files:
        spill.mkdir()
    root.write(cpu, temp1_input=115000)
    time.sleep(1)
    started.process.send_signal(signal.SIGCONT)
    run = started.finish()
    assert run.status == 1 and "FAIL sensors.overheated" in run.output, run
    assert not (run.folder / "SHA256SUMS.minisig").exists()
    if not folder_takes_files:
        spill.rmdir()
    root.write(cpu, temp1_input=50000)
    boot_id.write_text("second")
    for folder in (shutil.copytree(run.folder, tmp_path / "rescued"), run.folder):
        again = resume(qualify, folder, env=env)
        assert (again.status, again.codes()) == (1, {"sensors.overheated"}), again
        assert qualify("verify", folder).returncode == 0
        assert not (folder / spill.name).exists()


def test_what_a_failed_sync_lost_is_written_again(qualify):
    """Thirty steps that start at once fill whole pages, which no later record would rewrite."""
    profile = {"stages": [{"duration": "1s", "steps": [SMALL] * 30}]}
    with faulty_loop("64M", "write_error:at=8M,length=56M,nth=6") as device, \
            ext4_on(device) as folder:
        done = qualify("run", qualify.profile(profile), "--out", folder / "run")
        if "the journal cannot be written" not in done.stdout:
            pytest.skip("on this ext4, the sixth write is not one of the running journal's")
        assert done.returncode == 3, done
        with (folder / "run/journal.jsonl").open("rb") as journal:
            os.posix_fadvise(journal.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert qualify("verify", folder / "run").returncode == 0
