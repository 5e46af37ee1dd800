"""A substitute system root whose kernel log, BMC and journal are files that a test writes."""
import os

IPMITOOL = """#!/bin/sh
cd "$(dirname "$0")/.." || exit
[ -e bmc-is-down ] && { echo "Get SEL Info command failed" >&2; exit 1; }
case "$4" in
info) echo "Entries : $(cksum <sel)"; cat sel-info ;;
*) cat sel ;;
esac
"""


class Kernel:
    """All that it writes is synthetic."""

    def __init__(self, root):
        self.root = root
        self.environment = {"QUALIFY_SIMULATE_ROOT": str(root),
                            "PATH": f"{root}/bin:{os.environ['PATH']}"}
        self.sequence = 0
        self.records = 0
        self.boot("11111111-aaaa")

    def write(self, name, text, mode="w"):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open(mode) as file:
            file.write(text)
        return path

    def boot(self, boot_id):
        self.write("proc/sys/kernel/random/boot_id", boot_id + "\n")
        self.path = self.write("dev/kmsg", "")
        self.sequence = 0
        self.log("Linux version 6")

    def log(self, *lines):
        first, self.sequence = self.sequence, self.sequence + len(lines)
        self.write("dev/kmsg", "".join(f"4,{number},{number * 1000},-;{line}\n"
                                       for number, line in enumerate(lines, first)), "a")

    def program(self, name, text):
        self.write(f"bin/{name}", text).chmod(0o755)

    def add_bmc(self):
        for name in "dev/ipmi0", "sel", "sel-info":
            self.write(name, "")
        self.program("ipmitool", IPMITOOL)

    def bmc_log(self, *events):
        for event in events:
            self.records += 1
            self.write("sel", f"{self.records:4x} | 01/02/2030 | 10:00:{self.records:02} | "
                              f"{event}\n", "a")
