"""The mce check on a substitute system root, whose /dev/kmsg is a file that the test extends."""
import csv
import re

import pytest

from support.product import CORPUS

LOGS = CORPUS / "kernlog"
ECC_ERROR = "EDAC MC0: 2 CE memory read error on DIMM_A1 (channel:0 page:0x51 offset:0x0)"
CODES = {"mce-corrected": "mce.corrected", "mce-uncorrected": "mce.uncorrected",
         "memory-ce": "memory.ecc_corrected", "memory-ue": "memory.ecc_uncorrected"}


class Kernel:
    """Writes synthetic records."""

    def __init__(self, root):
        self.environment = {"QUALIFY_SIMULATE_ROOT": str(root)}
        self.path = root / "dev/kmsg"
        self.path.parent.mkdir(parents=True)
        self.sequence = 0
        self.log("Linux version 6")

    def log(self, *lines):
        with self.path.open("a") as file:
            for line in lines:
                file.write(f"4,{self.sequence},{self.sequence * 1000},-;{line}\n")
                self.sequence += 1


@pytest.fixture
def kernel(tmp_path):
    return Kernel(tmp_path / "root")


def test_a_quiet_log_passes_and_names_its_blind_spots(qualify, kernel):
    run = qualify.run({"check": "mce"}, env=kernel.environment)
    assert (run.status, run.findings()) == (0, []), run
    assert "no EDAC driver" in run.not_tested
    assert "no machine-check support" in run.not_tested


def test_an_error_is_reported_while_the_run_goes_on(qualify, kernel):
    started = qualify.start({"stages": [{"duration": "1h", "steps": [{"check": "mce"}]}]},
                            env=kernel.environment)
    started.worker("mce")
    kernel.log("usb 1-1: new device", ECC_ERROR)
    started.wait_until(lambda: started.records("finding"))
    started.process.terminate()
    run = started.finish()
    assert run.status == 1, run
    assert [(f["code"], f["part"]) for f in run.findings(severity="fail")] == [
        ("memory.ecc_corrected", "DIMM_A1")]
    assert run.step("mce")["measurements"]["corrected_ecc_errors"] == 2
    (evidence,) = run.folder.glob("evidence/**/kernel-log.txt")
    assert ECC_ERROR in evidence.read_text() and "usb" not in evidence.read_text()


def test_an_earlier_error_only_warns(qualify, kernel):
    kernel.log(ECC_ERROR)
    run = qualify.run({"check": "mce"}, env=kernel.environment)
    assert (run.status, run.codes("warn")) == (0, {"memory.ecc_corrected"}), run


def test_no_log_is_no_pass(qualify, kernel):
    kernel.path.unlink()
    run = qualify.run({"check": "mce"}, env=kernel.environment)
    assert run.status == 3, run
    assert "/dev/kmsg" in run.output


def linux_logs():
    if not LOGS.exists():
        return [pytest.param(None, marks=pytest.mark.skip(reason="the corpus is absent"))]
    with (LOGS / "EXPECTED.tsv").open() as file:
        return [pytest.param(row, id=row["file"]) for row in csv.DictReader(file, delimiter="\t")
                if row["os"] == "linux"]


@pytest.mark.parametrize("expected", linux_logs())
def test_real_logs(qualify, kernel, expected):
    lines = (LOGS / expected["file"]).read_text().splitlines()
    kernel.log(*(re.sub(r"^(.* kernel: )?(\[[ \d.T]+\] )?", "", line) for line in lines))
    run = qualify.run({"check": "mce"}, env=kernel.environment)
    if expected["class"] in CODES:
        assert run.codes("warn") == {CODES[expected["class"]]}
        assert any(finding["part"] in expected["component"] for finding in run.findings())
    else:
        assert run.codes("warn") <= {CODES.get(expected["also_acceptable"])}
