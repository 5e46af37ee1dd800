"""A shelf of disks, a controller that they share, and a power cut, under a real kernel."""
import os

import pytest

from rig import Ending, MiB, QemuArguments, ScsiDisk
from support.faulty_disk import faulty_file
from support.product import Run

SERIALS = [f"DISK{number:02}" for number in range(int(os.environ.get("QUALIFY_SHELF", 4)))]
FLIPS, FAKE = SERIALS[1], SERIALS[-1]
DISKS = "--disk {0}0 --disk {0}1"

# These disks have no SMART data, and emulation has no steady speed.
PROFILES = {
    "shelf": """
        extends: accept-disks
        watch: [{check: mce, remove: yes}, {check: pci, remove: yes}, {check: sensors, remove: yes}]
        stages:
          - {name: triage, remove: yes}
          - {name: sample, remove: yes}
          - {name: random I/O, duration: none, steps: [{check: disk, block_size: 256KiB}]}
          - {name: sustained writes, remove: yes}
          - {name: self-test, remove: yes}
          - {name: final counters, remove: yes}
    """,
    "controller": """
        extends: accept-controller
        watch: [{check: mce, remove: yes}, {check: pci, remove: yes}, {check: sensors, remove: yes}]
        stages: [{name: alone, duration: 2s}, {name: together, duration: 4s},
                 {name: random I/O, remove: yes}]
    """,
    "stalls": "stages: [{duration: 7s, steps: [{check: disk, workload: stream, max_latency: 1s}]}]",
    "once": "stages: [{steps: [{check: disk, passes: 1, max_latency: none, queue_depth: 1}]}]",
}

FIRST_BOOT = f"""
    record shelf qualify run shelf.yaml --destroy @shelf.txt --set disk.max_latency=none --out shelf
    record controller qualify run controller.yaml {DISKS.format("SHARED")} --out controller \\
        --set disk.block_size=64KiB --set disk.max_latency=none
    record stalls qualify run stalls.yaml {DISKS.format("FROZEN")} --out stalls \\
        --set disk.block_size=64KiB

    device RESUMED >old-name
    qualify run once.yaml --destroy RESUMED --out cut &
    wait_until grep -Eqs '"written": ?([4-9][0-9]{{6}}|[0-9]{{8}})' cut/journal.jsonl
    power_cut
"""

SECOND_BOOT = """
    device RESUMED >new-name
    record cut qualify resume cut
"""


def controller_over(image, name):
    """Two disks that are halves of one file, and so share its rate and its stalls."""
    arguments = ["-device", f"virtio-scsi-pci,id={name}"]
    for half in (0, 1):
        arguments += ["-drive", f"if=none,id={name}{half},file={image},format=raw,readonly=on,"
                                f"offset={half << 30},size={1 << 30},file.locking=off",
                      "-device", f"scsi-hd,bus={name}.0,drive={name}{half},serial={name}{half}"]
    return QemuArguments(*arguments, modules=["virtio_scsi", "sd_mod"])


@pytest.fixture(scope="module")
def boots(guest):
    with faulty_file("4M", "flip:at=2M,bit=6") as flips, faulty_file("4M", "wrap:size=2M") as fake, \
            faulty_file("2G", "speed:rate=1M") as shared, \
            faulty_file("2G", "speed:rate=2M", "periodic_stall:every=3s,time=1500ms") as frozen, \
            faulty_file("16M", "speed:rate=4M,on=write") as slow:
        bad = {FLIPS: flips, FAKE: fake}
        resumed = ScsiDisk("RESUMED", image=slow)
        machine = guest(*(ScsiDisk(serial, 4 * MiB, bad.get(serial)) for serial in SERIALS), resumed,
                        controller_over(shared, "SHARED"), controller_over(frozen, "FROZEN"),
                        memory=1024 * MiB, kernel_arguments=["scsi_mod.scan=sync"])
        for name, text in PROFILES.items():
            (machine.share / f"{name}.yaml").write_text(text)
        (machine.share / "shelf.txt").write_text("\n".join(SERIALS))
        first = machine.run(FIRST_BOOT, expect=Ending.POWER_CUT)
        machine.hardware = [resumed, ScsiDisk("BYSTANDER")]
        second = machine.run(SECOND_BOOT)
    runs = {name: Run(machine.share / name, boot[name].status, boot[name].output)
            for name, boot in (("shelf", first), ("controller", first), ("stalls", first),
                               ("cut", second))}
    return machine, runs


def test_exactly_the_two_bad_disks_fail_and_only_they_stop(boots):
    run = boots[1]["shelf"]
    assert run.status == 1, run
    assert {(finding["part"], finding["code"]) for finding in run.findings(severity="fail")} == {
        (FLIPS, "disk.corrupt"), (FAKE, "disk.misplaced")}, run
    assert {part["id"]: part["verdict"] for part in run.report["parts"]} == {
        serial: "fail" if serial in (FLIPS, FAKE) else "pass" for serial in SERIALS}
    assert {step["target"] for step in run.steps("disk")
            if step["verdict"] == "skipped"} == {FLIPS, FAKE}


def controller_of(run):
    (address,) = {part["controller"] for part in run.report["parts"] if part["kind"] == "disk"}
    return address


def test_disks_that_share_one_rate_are_limited_by_their_controller(boots):
    run = boots[1]["controller"]
    assert run.status == 0, run
    assert [(finding["code"], finding["part"]) for finding in run.findings()
            if finding["code"].endswith("_limit")] == [
                ("disk.controller_limit", controller_of(run))], run


def test_disks_that_stall_together_blame_their_controller(boots):
    run = boots[1]["stalls"]
    assert [finding["part"] for finding in run.findings("disk.controller_stall", "fail")] == [
        controller_of(run)], run


def test_after_a_power_cut_consent_and_position_follow_the_serial(boots):
    machine, runs = boots
    run = runs["cut"]
    assert (machine.share / "old-name").read_text() != (machine.share / "new-name").read_text()
    assert [finding["code"] for finding in run.findings()] == ["run.unexpected_reboot"], run
    values = run.step("disk")["measurements"]
    assert values["resumed_at_bytes"] >= 2 * MiB and values["fully_overwritten"] == "yes"
    assert not any(machine.image("BYSTANDER").read_bytes())
