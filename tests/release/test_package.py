"""The package, `make install` and the README's commands, each in a fresh Debian root."""
import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from support.guides import commands_of_step
from support.product import ROOT

# The mounts end with their namespace. /dev is debootstrap's own few nodes.
MOUNT = """
mount --bind "$0" "$0"
mount -t proc proc "$0/proc"
mount -t sysfs -o ro sysfs "$0/sys"
"""
ENTER = """
exec chroot "$0" env -i HOME=/root PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    DEBIAN_FRONTEND=noninteractive $(env | grep -i '^[a-z]*_proxy=') sh -ec "$1"
"""
QUICK = """
qualify run quick --out /var/tmp/run
qualify verify /var/tmp/run
"""
CLONE = """
apt-get install -qq --no-install-recommends git make >/dev/null
git config --system safe.directory '*'
git clone -q file:///srv/qualify.git /srv/checkout
cd /srv/checkout
"""


def run(*command):
    result = subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL, text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=3600)
    assert result.returncode == 0, result.stdout[-6000:]
    return result.stdout


def inside(root, script, mounts=""):
    return run("unshare", "--mount", "--propagation=private", "sh", "-ec",
               MOUNT + mounts + ENTER, root, script)


@pytest.fixture(scope="module")
def package():
    [only] = (ROOT / "build/deb").glob("qualify_*.deb")
    return only


@pytest.fixture(scope="module")
def bootstrapped(tmp_path_factory):
    """A minimal system from this machine's own mirror. QUALIFY_TEST_ROOT names one made before."""
    if os.geteuid() != 0:
        pytest.skip("a fresh root needs root")
    if "QUALIFY_TEST_ROOT" in os.environ:
        yield Path(os.environ["QUALIFY_TEST_ROOT"])
        return
    root = tmp_path_factory.mktemp("bootstrapped")
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", f"Release: {suite}",
                 "Component: main").split()[0]
    run("unshare", "--mount", "--propagation=private", "debootstrap", "--variant=minbase", suite,
        root, mirror)
    yield root
    shutil.rmtree(root)


@pytest.fixture
def root(bootstrapped, tmp_path):
    copy = tmp_path / "root"
    run("cp", "-a", bootstrapped, copy)
    copy.chmod(0o755)
    (copy / "etc/dpkg/dpkg.cfg.d/unsafe-io").write_text("force-unsafe-io\n")
    (copy / "usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
    (copy / "usr/sbin/policy-rc.d").chmod(0o755)
    run("git", "clone", "-q", "--bare", "--depth=1", f"file://{ROOT}", copy / "srv/qualify.git")
    yield copy
    shutil.rmtree(copy)


def assert_passed(root, folder):
    report = inside(root, f"cat /{folder}/report.json")
    assert json.loads(report)["verdict"] == "pass"


def test_lintian_has_nothing_to_say(package):
    output = run("lintian", "--allow-root", "--fail-on", "error,warning", package)
    assert not [line for line in output.splitlines() if line[:2] in ("E:", "W:")]


def test_the_package_passes_quick_and_is_purged_without_its_runs(root, package):
    shutil.copy(package, root / "tmp/qualify.deb")
    inside(root, "apt-get install -qq --no-install-recommends /tmp/qualify.deb" + QUICK)
    assert_passed(root, "var/tmp/run")
    for file in ("man/man1/qualify.1.gz", "bash-completion/completions/qualify",
                 "zsh/vendor-completions/_qualify", "qualify/profiles/burn-in.yaml"):
        assert (root / "usr/share" / file).is_file()
    assert (root / "etc/systemd/system/multi-user.target.wants/qualify-resume.service").is_symlink()
    if shutil.which("systemd-analyze"):
        unit = "qualify-resume.service"
        assert unit not in run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no",
                               f"--root={root}", unit)
    inside(root, "dpkg --purge qualify")
    assert not (root / "usr/bin/qualify").exists()
    assert (root / "var/lib/qualify/qualify.key").exists()


def test_make_run_as_root_then_make_install_without_the_checkout(root):
    inside(root, CLONE + "make run; make install; cd /; rm -rf /srv/checkout /srv/qualify.git"
           + QUICK)
    assert_passed(root, "var/lib/qualify/latest")
    assert_passed(root, "var/tmp/run")


def as_a_user_with_sudo(root, commands):
    (root / "srv/commands").write_text(commands)
    return inside(root, CLONE + """
        apt-get install -qq --no-install-recommends sudo >/dev/null
        useradd --create-home user
        echo 'user ALL=(root) NOPASSWD: ALL' >/etc/sudoers.d/user
        chown -R user .
        yes | su user -c 'sh -e /srv/commands'
    """)


def test_make_run_as_a_user_with_sudo(root):
    as_a_user_with_sudo(root, "make run; build/qualify verify ~/.local/state/qualify/latest")
    assert_passed(root, "home/user/.local/state/qualify/latest")


def test_the_rack_guide_sets_up_a_controller(root):
    output = as_a_user_with_sudo(root, commands_of_step("rack.md", 1) + """
        qualify --version
        dpkg --field ~/rack/qualify.deb Package
    """)
    assert output.splitlines()[-1] == "qualify" and (root / "usr/bin/ansible-playbook").exists()


def test_make_test(root):
    """With this machine's /dev, for FUSE and loop devices."""
    output = inside(root, CLONE + "make test", mounts='mount --rbind /dev "$0/dev"')
    print(output[-3000:])
    assert re.search(r" \d{3,} passed", output.splitlines()[-1])
