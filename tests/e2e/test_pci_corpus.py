"""Dumps of real machines, served to the pci check as a substitute sysfs."""
import csv
import re

import pytest

from support.pci_machine import PciMachine
from support.product import CORPUS

EXPECTED = CORPUS / "pci/EXPECTED.tsv"
pytestmark = pytest.mark.skipif(not EXPECTED.exists(), reason="the corpus is absent")


def squeezed(text):
    return text.replace(" ", "")


def check_row(wanted, row):
    assert squeezed(row["capable"]) == squeezed(wanted["capable"])
    if wanted["kind"] == "pcie-link":
        assert squeezed(row["running"]) == squeezed(wanted["running"])
    elif clock := re.search(r"Freq=(\d+)MHz", wanted["running"]):
        assert row["running"].startswith(f"PCI-X {clock[1]} MHz")
    elif wanted["upstream"] == "-":
        assert row["running"] == "unknown"
    else:
        assert row["running"].startswith("PCI 33")


@pytest.mark.parametrize("name", sorted(path.name for path in CORPUS.glob("pci/*.dump")) or [None])
def test_a_real_machine_is_decoded_and_does_not_fail(qualify, tmp_path, name):
    machine = PciMachine(tmp_path / "root")
    machine.load_dump((CORPUS / "pci" / name).read_text())
    run = qualify.run({"check": "pci"}, env=machine.env)
    assert (run.status, run.codes()) == (0, set()), run

    (table,) = [record for record in run.journal if record["type"] == "table"]
    rows = {row["address"].strip(): row for row in table["rows"]}
    with EXPECTED.open() as lines:
        functions = [row for row in csv.DictReader(lines, delimiter="\t") if row["file"] == name]
    for wanted in functions:
        if wanted["kind"] in ("pcie-link", "pcix-device") or (
                wanted["kind"] == "conventional" and wanted["device"] in rows):
            check_row(wanted, rows[wanted["device"]])

    def cards(addresses):
        return {address.split(".")[0] for address in addresses}
    flagged = [finding["part"] for finding in run.findings() if finding["code"] != "pci.slot_limit"]
    assert cards(flagged) == cards(row["device"] for row in functions
                                   if row["below_both_ends"].startswith("yes"))
