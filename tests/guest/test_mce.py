"""Machine checks that QEMU injects, as a real kernel reports them."""
import re

import pytest

from rig import Ending, QemuArguments
from support.product import ROOT, Run

PROFILE = """
watch:
  - check: mce
stages:
  - duration: 1h
    steps:
      - check: memory
        size: 4MiB
        threads: 1
        algorithms: [fade]  # it mostly sleeps, which leaves the processor to the watch
"""

QUICK = (ROOT / "profiles/quick.yaml").read_text()
# Its own mce watch, without the other checks, which are slow under emulation.
QUICK = PROFILE.replace("  - check: mce\n", re.search(r"  - check: mce.*\n(    .*\n)*", QUICK)[0])
BMC = QemuArguments("-device", "ipmi-bmc-sim,id=bmc", "-device", "isa-ipmi-kcs,bmc=bmc",
                    modules=["ipmi_si", "ipmi_devintf"])
BAD_SECTOR = '[inject-error]\nevent = "read_aio"\nerrno = "5"\nsector = "20000"\n'

FUNCTIONS = r"""
    settings=/sys/devices/system/machinecheck/machinecheck0
    started() { grep -s '"step_start"' "$1/journal.jsonl" | grep "\"check\":\"$2\""; }
    instances=/sys/kernel/debug/tracing/instances
    # A short list of vendors, since ipmitool takes seconds to load the real one under emulation.
    mkdir -p ~/.local/usr/share/misc
    printf '0\n  Reserved\n' >~/.local/usr/share/misc/enterprise-numbers.txt
    add_sel_record() { ipmitool raw 0x0a 0x44 0 0 2 0 0 0 0 0x20 0 4 0x0c 1 0x6f 0 0xff 0xff; }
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
        monitor mce 0 2 0x9c0000000000009f 0 0x12345000 0x8c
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
        wait_until eval '[ -z "$(ls $instances)" ]' && wait_until interval_is 300 &&
            echo "is restored"
    }

    kill_all_and_resume() {
        qualify run watch.yaml --out resumed &
        run=$!
        wait_until started resumed memory >/dev/null
        kill -KILL $(grep -lx qualify-restore /proc/[0-9]*/comm | cut -d/ -f3) $run
        wait $run
        echo "left: $(cat $settings/check_interval) $(ls $instances)"
        monitor mce 0 5 0x9000004000010005 0 0 0
        wait_until eval 'dmesg | grep -q "Bank 5"'
        qualify resume resumed &
        wait_until eval '[ "$(started resumed memory | wc -l)" = 2 ]'
        kill $!
        wait $!
    }
    settings_now() { cat $settings/check_interval; ls $instances; }
    bad_read() { dd if="$(device BAD1)" of=/dev/null skip=20000 count=1 iflag=direct || true; }
    quick() {
        qualify run quick.yaml --out quick &
        wait_until started quick memory >/dev/null
        settings_now >while-quick
        kill $!
        wait $!
    }

    record sel during sel add_sel_record
    rm /dev/ipmi0
    record healthy qualify run watch.yaml --duration 1s --out healthy
    record restored settings_now
    record quick quick
    record disk during disk bad_read
    record corrected during corrected corrected
    record late during late monitor mce 0 3 0x9000004000010005 0 0 0
    record poisoned during poisoned poison
    record uncorrected during uncorrected monitor mce 0 4 0xbd000000000000c0 0x5 0x13000000 0x8c
    record killed during killed kill_watch
    record resumed kill_all_and_resume
    record restored_again settings_now
    record later qualify run watch.yaml --duration 1s --set mce.fast_polling=no --out later
    record flooded during flooded flood
    record denied setpriv --bounding-set -syslog,-sys_admin \
        qualify run watch.yaml --duration 1s --out denied
"""


def boot_with(guest, script, *hardware, **options):
    machine = guest(*hardware, **options)
    (machine.share / "watch.yaml").write_text(PROFILE)
    (machine.share / "quick.yaml").write_text(QUICK)
    return machine.run(FUNCTIONS + script)


@pytest.fixture(scope="module")
def intel(guest, tmp_path_factory):
    folder = tmp_path_factory.mktemp("disk")
    (folder / "faults").write_text(BAD_SECTOR)
    with (folder / "image").open("w") as image:
        image.truncate(32 << 20)
    disk = QemuArguments(
        "-device", "ich9-ahci,id=faulty", "-device", "ide-hd,drive=bad,bus=faulty.0,serial=BAD1",
        "-drive", "if=none,id=bad,format=raw,rerror=report,"
                  f"file=blkdebug:{folder}/faults:{folder}/image", modules=["ahci", "sd_mod"])
    # The pages to be poisoned are reserved, so that nothing in the guest dies of them.
    return boot_with(guest, INTEL, BMC, disk, kernel_arguments=["memmap=8K$0x13000000"])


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


def test_quick_changes_no_setting(intel):
    assert (intel.share / "while-quick").read_text() == "300\n", intel["quick"].output


def test_a_corrected_machine_check_fails_once(intel):
    run = run_of(intel, "corrected")
    assert [code for code, _ in failures(run)] == ["mce.corrected"]
    details = run.findings("mce.corrected")[0]["details"]
    assert (details["cpu"], details["bank"], details["address"]) == (0, 2, "0x12345000")
    assert run.step("mce")["measurements"]["corrected_machine_checks"] == 1
    (evidence,) = run.folder.glob("evidence/**/kernel-log.txt")
    assert "mce_record: CPU: 0" in evidence.read_text().partition("Bank 2")[0]


def test_a_memory_event_in_the_bmcs_log_fails(intel):
    assert failures(run_of(intel, "sel")) == {("memory.ecc_corrected", "memory")}


def test_a_disk_error_names_the_serial_and_quotes_the_kernel(intel):
    run = run_of(intel, "disk")
    assert failures(run) == {("kernel.disk_error", "BAD1")}
    lines = run.findings("kernel.disk_error")[0]["details"]["kernel_lines"]
    assert any("failed command: READ" in line for line in lines)


def test_a_resumed_watch_counts_the_downtime_and_restores_the_true_setting(intel):
    run = run_of(intel, "resumed")
    assert "left: 1 qualify-" in run.output
    assert failures(run) == {("mce.corrected", "CPU 0 bank 5")}
    assert intel["restored_again"].stdout == "300\n"


def test_an_error_in_the_last_second_fails(intel):
    assert failures(run_of(intel, "late")) == {("mce.corrected", "CPU 0 bank 3")}


def test_a_poisoned_page_fails(intel):
    run = run_of(intel, "poisoned")
    assert failures(run) == {("memory.ecc_uncorrected", "DIMM 0")}  # the guest's only one
    assert run.step("mce")["measurements"]["uncorrected_ecc_errors"] == 1
    assert run.findings(severity="fail")[0]["details"]["address"] == "0x13001000"


def test_an_uncorrected_machine_check_fails(intel):
    run = run_of(intel, "uncorrected")
    assert {code for code, _ in failures(run)} == {"mce.uncorrected"}
    assert [f["details"]["bank"] for f in run.findings(severity="fail")].count(4) == 1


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


JOURNAL = r"""
    mkdir -p journal /var/log/journal /run/systemd/journal /etc
    echo 0123456789abcdef0123456789abcdef >/etc/machine-id
    mount -t pstore pstore /sys/fs/pstore
"""

CRASH = r"""
    mv /dev/ipmi0 /dev/aside
    record late during late monitor mce 0 4 0x9c00400000080a13 0 0x5000 0
    mv /dev/aside /dev/ipmi0
    mount -t cgroup2 none /sys/fs/cgroup
    /usr/lib/systemd/systemd-journald &
    qualify run watch.yaml --out crashed &
    wait_until started crashed memory >/dev/null
    monitor mce 0 4 0x9c00400000080a13 0 0x6000 0
    wait_until grep -rq "Error Addr: 0x0*6000" /run/log/journal
    cp -r /run/log/journal/* journal/
    sync
    monitor mce 0 1 0xb200000000000000 0x5 0 0
    sleep 100
"""

RESUME = r"""
    cp -r journal/* /var/log/journal/
    add_sel_record
    qualify resume crashed &
    wait_until grep -q '"type":"resume"' crashed/journal.jsonl
    kill $!
    wait $! || true
"""


@pytest.fixture(scope="module")
def amd(guest, tmp_path_factory):
    """Crashes in mid-run, and boots again. ERST keeps pstore; the journal is copied over."""
    store = tmp_path_factory.mktemp("erst") / "store"
    erst = QemuArguments("-object",
                         f"memory-backend-file,id=store,mem-path={store},size=0x10000,share=on",
                         "-device", "acpi-erst,memdev=store")
    machine = guest(BMC, erst, cpu="qemu64,family=21,model=2,-hypervisor", modules=["edac_mce_amd"],
                    kernel_arguments=["mce=nobootlog", "ras=cec_disable"])
    (machine.share / "watch.yaml").write_text(PROFILE)
    first = machine.run(FUNCTIONS + JOURNAL + CRASH, expect=Ending.CRASH)
    return first, machine.run(FUNCTIONS + JOURNAL + RESUME)


def test_a_late_error_survives_where_changing_the_interval_drops_it(amd):
    run = run_of(amd[0], "late")
    assert failures(run) == {("mce.corrected", "CPU 0 bank 4")}
    assert "DRAM ECC error" in run.findings("mce.corrected")[0]["message"]


def test_a_fatal_machine_check_is_shown_after_the_reboot(amd):
    run = Run(amd[1].share / "crashed")
    (finding,) = run.findings("run.unexpected_reboot", "fail")
    sources = finding["details"]["post_mortem"]
    for key, telling in [("pstore", "b200000000000000"), ("kernel_log", "DRAM ECC error"),
                         ("bmc", "Correctable ECC")]:
        assert telling in "\n".join(sources[key].get("lines", [])), finding
        assert any(telling.encode() in (run.folder / name).read_bytes()
                   for name in sources[key]["evidence"])
    assert "Kernel panic" in finding["message"]
    assert "caveat" not in sources["bmc"]
