"""What a boot leaves behind."""

import enum
from dataclasses import dataclass
from pathlib import Path

from .errors import GuestError


class Ending(enum.Enum):
    EXIT = "the script ended"
    POWER_CUT = "the script cut the power"
    CRASH = "the guest or QEMU died"
    TIMEOUT = "the time ran out"


def text_of(path):
    return path.read_text(errors="replace") if path.exists() else ""


def tail(text, lines=40):
    return "\n".join(text.splitlines()[-lines:])


@dataclass
class Record:
    """One `record NAME COMMAND...`. The status is None if the boot ended before the command."""

    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr


@dataclass
class Result:
    """One boot. `result[NAME]` is a Record. The status is None unless the script ended."""

    ending: Ending
    status: int
    seconds: float
    share: Path
    folder: Path

    @property
    def output(self):
        """All that the script printed outside `record`."""
        return text_of(self.folder / "output")

    @property
    def console(self):
        """The kernel's warnings and worse. For the whole log, record dmesg."""
        return text_of(self.folder / "console")

    def __getitem__(self, name):
        stdout, stderr, status = (self.folder / "records" / f"{name}.{part}"
                                  for part in ("stdout", "stderr", "status"))
        if not stdout.exists():
            raise GuestError(f"the script never reached `record {name}`: {self.describe()}")
        code = text_of(status)
        return Record(int(code) if code else None, text_of(stdout), text_of(stderr))

    def describe(self):
        logs = {name: tail(text_of(self.folder / name)) for name in ("qemu", "console", "output")}
        return "\n".join([
            f"{self.ending.value} after {self.seconds:.0f} s; its files are in {self.folder}",
            *(f"--- {name}\n{text}" for name, text in logs.items() if text)])
