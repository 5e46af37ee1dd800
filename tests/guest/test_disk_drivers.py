"""The disk check on the kernel's own disk drivers, whose errors differ from a loop device's."""

import pytest

from rig import MiB, NvmeDisk, ScsiDisk
from support.product import Run

PROFILE = """
stages:
  - steps:
      - {check: disk, max_latency: none}
"""

SCENARIOS = """
    is_working() { [ "$(grep -c '"gate.ends_written"' pulled/journal.jsonl)" = 2 ]; }
    pull_both() {
        for disk in SCSI1 NVME1; do
            monitor block_set_io_throttle "drive-$disk" 8000000 0 0 0 0 0
        done
        qualify run long.yaml --destroy SCSI1 --destroy NVME1 --out pulled &
        wait_until is_working 2>/dev/null
        unplug SCSI1
        unplug NVME1
        wait $!
    }
    record pulled pull_both

    modprobe scsi_debug dev_size_mb=16 delay=0 opts=2 medium_error_start=20000 medium_error_count=8
    find_disk() { ls /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/target*/*/block; }
    wait_until find_disk
    wait_until test -b "/dev/$(find_disk)"
    record medium qualify run once.yaml --disk "/dev/$(find_disk)" --out medium
"""


@pytest.fixture(scope="module")
def boot(guest):
    machine = guest(ScsiDisk("SCSI1", 8 * MiB, sector_size=4096), NvmeDisk("NVME1", 8 * MiB))
    (machine.share / "once.yaml").write_text(PROFILE)
    (machine.share / "long.yaml").write_text(PROFILE + "    duration: 10m\n")
    return machine.run(SCENARIOS)


def recorded(boot, name):
    return Run(boot.share / name, boot[name].status, boot[name].output)


@pytest.mark.parametrize("serial", ["SCSI1", "NVME1"])
def test_an_unplugged_disk_has_vanished(boot, serial):
    run = recorded(boot, "pulled")
    assert run.status == 1, run
    assert [finding["code"] for finding in run.findings()
            if finding["part"] == serial] == ["disk.vanished"], run


def test_a_medium_error_is_narrowed_to_its_sectors(boot):
    run = recorded(boot, "medium")
    assert run.codes() == {"disk.io_error"}, run
    (finding,) = run.findings("disk.io_error")
    assert (finding["details"]["lba"], finding["details"]["sectors"]) == (hex(20000), 8)
