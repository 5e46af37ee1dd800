"""Machine checks that QEMU injects, as a real kernel reports them."""
import pytest

from support.product import Run

PROFILE = """
watch:
  - check: mce
stages:
  - duration: 1h
    steps:
      - check: memory
        size: 4MiB
        threads: 1
"""

FUNCTIONS = r"""
    settings=/sys/devices/system/machinecheck/machinecheck0
    started() { grep -s '"step_start"' "$1/journal.jsonl" | grep "\"check\":\"$2\""; }
    interval_is() { [ "$(cat $settings/check_interval)" = "$1" ]; }

    # during NAME COMMAND...: runs COMMAND under the watch, and ends the run right after it.
    during() {
        name=$1
        shift
        qualify run watch.yaml --out "$name" &
        run=$!
        wait_until started "$name" memory >/dev/null
        "$@"
        kill $run
        wait $run
    }
"""

INTEL = r"""
    corrected() {
        monitor mce 1 2 0x9c0000000000009f 0 0x12345000 0x8c
        wait_until grep -q mce.corrected corrected/journal.jsonl
    }
    poison() { echo 0x13001000 >/sys/devices/system/memory/hard_offline_page || true; }
    watch_pid() { started "$name" mce | sed 's/.*"pid":\([0-9]*\).*/\1/'; }
    flood() {
        echo on >/proc/sys/kernel/printk_devkmsg
        kill -STOP "$(watch_pid)"
        for line in $(seq 1000); do printf '<15>%0500d\n' "$line" >/dev/kmsg; done
        echo '<15>EDAC MC0: 1 UE on forged (page:0x1)' >/dev/kmsg
        kill -CONT "$(watch_pid)"
    }
    kill_watch() {
        interval_is 1 && echo "was fast"
        kill -KILL "$(watch_pid)"
        wait_until interval_is 300 && echo "is restored"
    }

    record healthy qualify run watch.yaml --duration 1s --out healthy
    record restored cat $settings/check_interval
    record corrected during corrected corrected
    record late during late monitor mce 0 3 0x9000004000010005 0 0 0
    record poisoned during poisoned poison
    record uncorrected during uncorrected monitor mce -b 0 4 0xbd000000000000c0 0x5 0x13000000 0x8c
    record killed during killed kill_watch
    record later qualify run watch.yaml --duration 1s --set mce.fast_polling=no --out later
    record flooded during flooded flood
    record denied setpriv --bounding-set -syslog,-sys_admin \
        qualify run watch.yaml --duration 1s --out denied
"""


def boot_with(guest, script, **options):
    machine = guest(**options)
    (machine.share / "watch.yaml").write_text(PROFILE)
    return machine.run(FUNCTIONS + script)


@pytest.fixture(scope="module")
def intel(guest):
    # The pages to be poisoned are reserved, so that nothing in the guest dies of them.
    return boot_with(guest, INTEL, cpus=2, kernel_arguments=["memmap=8K$0x13000000"])


def run_of(boot, name):
    return Run(boot.share / name, boot[name].status, boot[name].output)


def failures(run):
    assert run.status == 1, run
    return {(finding["code"], finding["part"]) for finding in run.findings(severity="fail")}


def test_a_healthy_machine_passes_with_its_setting_restored(intel):
    run = run_of(intel, "healthy")
    assert (run.status, run.findings()) == (0, []), run
    assert "end of the run" not in run.not_tested
    assert "no EDAC driver" in run.not_tested
    assert intel["restored"].stdout == "300\n"


def test_a_corrected_machine_check_fails_once(intel):
    run = run_of(intel, "corrected")
    # A kernel with the collector keeps this error's details to itself.
    hidden = "cec_disable" in run.not_tested
    assert failures(run) == {("mce.corrected", "machine" if hidden else "CPU 1 bank 2")}
    assert run.step("mce")["measurements"]["corrected_machine_checks"] == (0 if hidden else 1)


def test_an_error_in_the_last_second_fails(intel):
    assert failures(run_of(intel, "late")) == {("mce.corrected", "CPU 0 bank 3")}


def test_a_poisoned_page_fails(intel):
    assert failures(run_of(intel, "poisoned")) == {("memory.ecc_uncorrected", "page 0x13001")}


def test_an_uncorrected_machine_check_fails(intel):
    assert ("mce.uncorrected", "CPU 0 bank 4") in failures(run_of(intel, "uncorrected"))


def test_a_killed_watch_is_incomplete_and_leaves_no_setting_behind(intel):
    run = run_of(intel, "killed")
    assert run.step("mce")["verdict"] == "incomplete"
    assert "was fast" in run.output and "is restored" in run.output


def test_earlier_errors_warn_and_slow_polling_is_said(intel):
    run = run_of(intel, "later")
    assert run.status == 0, run
    assert {"mce.corrected", "mce.uncorrected"} <= run.codes("warn")
    assert "fast_polling is off" in run.not_tested


def test_an_overrun_is_said_and_a_forged_line_ignored(intel):
    run = run_of(intel, "flooded")
    assert run.codes() == set(), run
    assert "log_buf_len" in run.not_tested
    assert run.step("mce")["measurements"]["lost_log_records"] > 0


def test_no_permission_is_no_pass(intel):
    run = run_of(intel, "denied")
    assert run.status == 3, run
    assert "needs root" in run.output


def test_a_late_error_survives_where_changing_the_interval_drops_it(guest):
    boot = boot_with(guest, "record late during late monitor mce 0 4 0x9c00400000080a13 0 0x5000 0",
                     cpu="qemu64,family=21,model=2,-hypervisor", modules=["edac_mce_amd"],
                     kernel_arguments=["mce=nobootlog", "ras=cec_disable"])
    run = run_of(boot, "late")
    assert failures(run) == {("mce.corrected", "CPU 0 bank 4")}
    assert "DRAM ECC error" in run.findings("mce.corrected")[0]["message"]
