"""The guest's root file system: the least that it takes to run the host's /usr."""

import os
import stat
from pathlib import Path, PurePosixPath

from . import packages
from .kernel import decompress

INSIDE = Path(__file__).parent / "inside"
FOLDERS = "dev mnt proc root run/lock sys tmp usr var/lib var/tmp repo share rig/cache rig/boot"
LINKS = {"bin": "usr/bin", "sbin": "usr/sbin", "lib": "usr/lib", "lib64": "usr/lib64",
         "var/run": "/run", "var/lock": "/run/lock", "etc/mtab": "/proc/mounts"}
HOST_FILES = ("etc/ld.so.cache", "etc/mke2fs.conf", "etc/os-release")
OWN_FILES = {
    "etc/passwd": "root:x:0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n",
    "etc/group": "root:x:0:\ndisk:x:6:\nnogroup:x:65534:\n",
    "etc/hosts": "127.0.0.1 localhost guest\n",
    "etc/lvm/lvm.conf": "activation {\nudev_sync = 0\nudev_rules = 0\nmonitoring = 0\n}\n",
}


class Archive:
    """A cpio archive in the "newc" format, with every entry owned by root."""

    def __init__(self):
        self.entries = {}

    def add(self, path, mode, content=b""):
        for parent in reversed(PurePosixPath(path).parents[:-1]):
            self.entries.setdefault(str(parent), (stat.S_IFDIR | 0o755, b""))
        self.entries[path] = (mode, content)

    def add_file(self, path, content):
        self.add(path, stat.S_IFREG | 0o755, content)

    def add_link(self, path, target):
        self.add(path, stat.S_IFLNK | 0o777, os.fsencode(target))

    def __bytes__(self):
        data = bytearray()
        entries = [*self.entries.items(), ("TRAILER!!!", (0, b""))]
        for inode, (path, (mode, content)) in enumerate(entries, start=1):
            name = os.fsencode(path) + b"\0"
            fields = (inode, mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name), 0)
            for part in (b"070701" + b"%08x" * len(fields) % fields + name, content):
                data += part + bytes(-len(part) % 4)
        return bytes(data)


def add_host_configuration(archive):
    for path in HOST_FILES:
        if Path("/", path).exists():
            archive.add_file(path, Path("/", path).read_bytes())
    # Programs such as awk and mt are links through /etc/alternatives.
    for link in Path("/etc/alternatives").iterdir():
        if link.is_symlink() and "/share/" not in os.readlink(link):
            archive.add_link(f"etc/alternatives/{link.name}", os.readlink(link))


def build(module_files, settings):
    """The archive. Init loads `module_files` in order; `settings` become files in /rig."""
    archive = Archive()
    for path in FOLDERS.split():
        archive.add(path, stat.S_IFDIR | (0o1777 if path.endswith("tmp") else 0o755))
    for path, target in LINKS.items():
        archive.add_link(path, target)
    for path, text in OWN_FILES.items():
        archive.add_file(path, text.encode())
    add_host_configuration(archive)

    archive.add_file("rig/busybox", packages.busybox().read_bytes())
    archive.add_link("init", "rig/init")
    for source in filter(Path.is_file, INSIDE.rglob("*")):
        archive.add_file(f"rig/{source.relative_to(INSIDE)}", source.read_bytes())
    for position, module in enumerate(module_files):
        name = module.name.partition(".")[0]
        archive.add_file(f"rig/modules/{position:03}-{name}.ko", decompress(module.read_bytes()))
    for name, text in settings.items():
        archive.add_file(f"rig/{name}", text.encode())
    return bytes(archive)
