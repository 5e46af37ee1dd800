"""Distribution packages, unpacked into a per-user cache instead of being installed."""

import fcntl
import os
import platform
import re
import shutil
from pathlib import Path

from . import host


def cache_folder():
    """One folder per distribution release, since the contents link against its libraries."""
    release = platform.freedesktop_os_release()
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return base / "qualify-tests" / f"{release['ID']}-{release.get('VERSION_ID', 'rolling')}"


def cached(name, fill):
    """The cache entry `name`. If it is absent, one process makes it by calling fill(folder)."""
    entry = cache_folder() / name
    entry.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{entry}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not entry.exists():
            partial = Path(f"{entry}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(entry)
    return entry


def dependencies(package, pattern):
    """The direct dependencies of `package` whose names match."""
    listing = host.output_of("apt-cache", "depends", "--important", package)
    return re.findall(rf"Depends: ({pattern})$", listing.decode(), re.MULTILINE)


def unpack(names, folder):
    """Downloads packages and unpacks them in `folder`, laid out with a merged /usr."""
    host.output_of("apt-get", "download", *names, cwd=folder)
    for archive in list(folder.glob("*.deb")):
        host.output_of("dpkg-deb", "--extract", archive, folder)
        archive.unlink()
    for name in ("bin", "sbin", "lib"):
        old, new = folder / name, folder / "usr" / name
        if old.exists():
            shutil.copytree(old, new, symlinks=True, dirs_exist_ok=True, copy_function=os.link)
            shutil.rmtree(old)
        old.symlink_to(f"usr/{name}")


def busybox():
    """A static busybox, for the time before the guest has mounted /usr."""
    return cached("busybox", lambda folder: unpack(["busybox-static"], folder)) / "bin/busybox"


def open_iscsi():
    """A tree with iscsistart and its own libraries. Installing it would start a daemon."""
    def fill(folder):
        libraries = dependencies("open-iscsi", r"lib\w*(?:isns|iscsi)\S*")
        unpack(["open-iscsi", *libraries], folder)

    return cached("open-iscsi", fill)
