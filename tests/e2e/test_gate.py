"""Consent, on loop devices and image files. tests/guest/test_gate.py has disks with serials."""
import contextlib
import hashlib
import os
import signal
import subprocess

import pytest

from support.faulty_disk import loop_device

WRITE = {"check": "disk", "mode": "write", "passes": 1}


@pytest.fixture
def image(tmp_path):
    path = tmp_path / "disk.img"
    path.write_bytes(bytes(8 << 20))
    return path


def tool(*command):
    subprocess.run(list(map(str, command)), check=True, capture_output=True,
                   env={"PATH": "/usr/sbin:/sbin:" + os.environ["PATH"]})


def digest(path):
    return hashlib.sha256(path.read_bytes()).digest()


def assert_refused(qualify, image, cause, *flags):
    before = digest(image)
    run = qualify.run(WRITE, *flags)
    assert run.status == 2 and cause in run.output, run
    assert qualify("plan", qualify.profile(WRITE), *flags).returncode == 2
    assert digest(image) == before and not run.folder.exists()


@contextlib.contextmanager
def mounted(device, folder):
    folder.mkdir()
    if subprocess.run(["mount", "-o", "ro", device, folder], capture_output=True).returncode:
        pytest.skip("this system does not let us mount")
    try:
        yield
    finally:
        tool("umount", folder)


def test_writing_needs_consent(qualify, image):
    assert_refused(qualify, image, "no --destroy names", "--disk", image)


def test_consent_to_one_disk_does_not_cover_another(qualify, image, tmp_path):
    other = tmp_path / "other.img"
    other.write_bytes(bytes(4 << 20))
    assert_refused(qualify, image, "no --destroy names", "--disk", image, "--destroy", other)
    assert other.read_bytes() == bytes(4 << 20)
    run = qualify.run({"check": "disk"}, "--disk", image, "--destroy", other)
    assert run.status == 0 and image.read_bytes() == bytes(8 << 20), run
    assert other.read_bytes() != bytes(4 << 20)


def test_a_mounted_disk_is_refused_whatever_the_consent(qualify, image, tmp_path):
    tool("mkfs.ext4", "-q", image)
    with loop_device(image) as device, mounted(device, tmp_path / "mount"):
        assert_refused(qualify, image, "is mounted on", "--destroy", device,
                       "--destroy-existing-data")
        assert_refused(qualify, image, "is attached to", "--destroy", image,
                       "--destroy-existing-data")


def test_a_disk_that_another_program_holds_is_refused(qualify, image):
    with loop_device(image) as device:
        holder = os.open(device, os.O_RDONLY | os.O_EXCL)
        try:
            assert_refused(qualify, image, "another program", "--destroy", device)
        finally:
            os.close(holder)


def keep_only_backup_gpt(image):
    tool("sgdisk", "--new=1", image)
    with image.open("r+b") as file:
        file.write(bytes(1 << 20))


@pytest.mark.parametrize("fill, contents", [
    (lambda image: tool("mkfs.ext4", "-q", image), "ext4"),
    (lambda image: tool("mkswap", image), "swap"),
    (lambda image: tool("sgdisk", "--new=1", image), "gpt"),
    (keep_only_backup_gpt, "gpt"),
])
def test_data_needs_the_second_consent(qualify, image, fill, contents):
    fill(image)
    assert_refused(qualify, image, contents, "--destroy", image)
    flags = ["--destroy", image, "--destroy-existing-data"]
    before = digest(image)
    plan = qualify("plan", qualify.profile(WRITE), *flags).stdout
    assert "ERASED" in plan and contents in plan and digest(image) == before
    assert qualify.run(WRITE, *flags).status == 0
    assert qualify.run(WRITE, "--destroy", image).status == 0


def test_data_that_appears_in_mid_run_is_not_overwritten(qualify, image):
    pause = {"duration": "3s", "steps": [{"check": "memory", "size": "4MiB", "threads": 1}]}
    started = qualify.start({"stages": [{"steps": [WRITE]}, pause, {"steps": [WRITE]}]},
                            "--destroy", image, "--destroy-existing-data")
    worker = started.worker("memory")
    with paused(worker):
        tool("mkfs.ext4", "-q", "-F", image)
        before = digest(image)
    run = started.finish()
    assert run.status == 3 and "consent has lapsed" in run.not_tested, run
    assert digest(image) == before and run.findings() == []


@contextlib.contextmanager
def paused(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_the_key_is_never_a_target(qualify):
    assert qualify("keygen").returncode == 0
    key = qualify.state / "qualify.key"
    assert_refused(qualify, key, "needs that file", "--destroy", key, "--destroy-existing-data")


@pytest.mark.parametrize("text, encoding", [
    ("{}\n", "utf-8"), ("# bay 1\r\n\r\n {}  # new\r\n", "utf-8-sig"), ('"{}",,\r\n', "utf-16")])
def test_a_list_of_ids_as_people_save_it(qualify, image, tmp_path, text, encoding):
    (tmp_path / "ids").write_bytes(text.format(image).encode(encoding))
    assert qualify.run(WRITE, "--destroy", f"@{tmp_path}/ids").status == 0
    assert image.read_bytes() != bytes(8 << 20)


@pytest.mark.parametrize("text, cause", [
    ("# none\n", "lists no drive"), ("A1,ST4000\n", "ids:1: 'A1,ST4000' has several columns"),
    ("{}\nTYPO\n", "TYPO: no drive has")])
def test_a_doubtful_list_gives_no_consent(qualify, image, tmp_path, text, cause):
    (tmp_path / "ids").write_text(text.format(image))
    assert_refused(qualify, image, cause, "--destroy", f"@{tmp_path}/ids")
