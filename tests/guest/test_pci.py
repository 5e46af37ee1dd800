"""The pci check against a real kernel's sysfs and QEMU's devices."""
import json

import pytest

from rig import AtaDisk, NvmeDisk, QemuArguments, ScsiDisk
from support.product import Run

# QEMU's endpoints never train below their maximum, but a port inside a port does: both of these
# support 8 GT/s x8 and run at 2.5 GT/s x1.
NESTED_PORTS = QemuArguments(
    "-device", "pcie-root-port,id=outer,chassis=3,addr=1a,x-speed=8,x-width=8",
    "-device", "pcie-root-port,id=inner,bus=outer,chassis=4,x-speed=8,x-width=8",
    "-device", "nvme,bus=inner,serial=NESTED")

SCENARIOS = """
    record degraded qualify run pci.yaml --out degraded
    echo 1 >/sys/bus/pci/devices/0000:00:1a.0/remove
    record healthy qualify run pci.yaml --out healthy
    record limited setpriv --bounding-set -sys_admin qualify run pci.yaml --out limited

    controller=$(readlink -f "/sys/block/$(basename "$(device ATA1)")" | cut -d/ -f5)
    printf '\\003' | dd of="/sys/bus/pci/devices/$controller/config" bs=1 seek=4 conv=notrunc
    record no_dma qualify run pci.yaml --out no_dma
"""


@pytest.fixture(scope="module")
def runs(guest):
    machine = guest(AtaDisk("ATA1"), NvmeDisk("NVME1"), ScsiDisk("SCSI1"), NESTED_PORTS)
    (machine.share / "pci.yaml").write_text(json.dumps({"stages": [{"steps": [{"check": "pci"}]}]}))
    boot = machine.run(SCENARIOS)
    return lambda name: Run(boot.share / name, boot[name].status, boot[name].output)


@pytest.mark.parametrize("name", ["healthy", "limited"])
def test_a_plain_guest_passes_with_or_without_access_to_capabilities(runs, name):
    run = runs(name)
    assert (run.status, run.findings()) == (0, []), run
    assert run.step("pci")["measurements"]["functions_judged"] == 1
    assert "root bus" in run.not_tested


def test_a_degraded_link_to_a_storage_controller_fails(runs):
    run = runs("degraded")
    assert (run.status, run.codes()) == (1, {"pci.slow_link", "pci.narrow_link"}), run
    assert "port 0000:00:1a.0 both support 8 GT/s x8" in run.findings("pci.slow_link")[0]["message"]


def test_a_controller_without_bus_mastering_fails(runs):
    run = runs("no_dma")
    assert (run.status, run.codes()) == (1, {"pci.bus_master_off"}), run
    assert "ahci" in run.findings("pci.bus_master_off")[0]["message"]
