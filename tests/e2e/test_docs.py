"""The manual agrees with the program."""
import json
import re
import subprocess
import sys

from support.product import BINARY, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_reference_is_up_to_date(tmp_path):
    subprocess.run([sys.executable, ROOT / "packaging/reference.py", BINARY, tmp_path], check=True)
    stale = [page.name for page in tmp_path.iterdir()
             if page.read_text() != (ROOT / "docs" / page.name).read_text()]
    assert stale == [], "run `make docs`"


def test_every_link_leads_somewhere():
    broken = [(page.name, target) for page in PAGES
              for target in re.findall(r"\]\((?!https?:)([^)#]+[.][^)#]+)", page.read_text())
              if not (page.parent / target).exists()]
    assert broken == []


def test_every_finding_code_is_named_by_a_test(qualify):
    listing = json.loads(qualify("list", "checks", "--json").stdout)
    findings = sum((check["findings"] for check in listing["checks"]), listing["run_findings"])
    tests = "".join(path.read_text() for pattern in ("*.c", "*.py")
                    for path in (ROOT / "tests").rglob(pattern))
    codes = [finding["code"] for finding in findings]
    assert [code for code in codes if code.split(".")[1] not in tests] == []
