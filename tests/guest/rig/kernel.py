"""The distribution's kernel and its modules."""

import os
import platform
from pathlib import Path

from . import host, packages
from .errors import MissingPrerequisite

DECOMPRESSORS = {b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "zstd", b"\x1f\x8b": "gzip"}


def decompress(data):
    """`data` without its compression, if it has one."""
    for magic, tool in DECOMPRESSORS.items():
        if data.startswith(magic):
            return host.output_of(tool, "--decompress", "--stdout", input=data)
    return data


def elf_inside(bzimage):
    """The kernel proper. Booting that spares the emulated CPU seconds of decompression."""
    def field(offset):
        return int.from_bytes(bzimage[offset:offset + 4], "little")

    setup_sectors, payload_offset, payload_length = bzimage[0x1F1], field(0x248), field(0x24C)
    start = 512 * (1 + setup_sectors) + payload_offset
    payload = bzimage[start:start + payload_length]
    # The build appends the uncompressed size to every format but gzip, which ends with it anyway.
    return decompress(payload if payload.startswith(b"\x1f\x8b") else payload[:-4])


def default_package():
    release = platform.freedesktop_os_release()
    ubuntu = "ubuntu" in f"{release['ID']} {release.get('ID_LIKE', '')}"
    return os.environ.get("QUALIFY_GUEST_KERNEL") or (
        "linux-image-generic" if ubuntu else "linux-image-amd64")


def fetch(meta_package, folder):
    parts = r"linux-(?:image|binary|modules|modules-extra)-\d\S+"
    names = packages.dependencies(meta_package, parts)
    if not names:
        raise MissingPrerequisite(f"apt knows no kernel for {meta_package}: run apt-get update")
    indirect = [part for name in names for part in packages.dependencies(name, parts)]
    packages.unpack(sorted({*names, *indirect}), folder)
    [modules] = (folder / "lib/modules").iterdir()
    host.output_of("depmod", "--basedir", folder, modules.name)
    bzimage = (folder / f"boot/vmlinuz-{modules.name}").read_bytes()
    (folder / "vmlinux").write_bytes(elf_inside(bzimage))


class Kernel:
    """The kernel that a meta-package stands for, fetched on first use."""

    def __init__(self, meta_package=None):
        name = meta_package or default_package()
        self.root = packages.cached(name, lambda folder: fetch(name, folder))
        self.image = self.root / "vmlinux"
        self.release = os.listdir(self.root / "lib/modules")[0]

    def module_files(self, names):
        """The files of these modules and of all that they need, in loading order."""
        plan = host.output_of("modprobe", "--dirname", self.root, "--set-version", self.release,
                              "--config", "/dev/null", "--show-depends", "--all", *names)
        steps = (line.partition(" ") for line in plan.decode().splitlines())
        return list(dict.fromkeys(Path(path.strip()) for verb, _, path in steps
                                  if verb == "insmod"))
