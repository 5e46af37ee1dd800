"""Runs the built program as a user would, and reads the run folder that it leaves."""
import itertools
import json
import os
import subprocess
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / "build" / "qualify"
FAKES = ROOT / "build" / "fakes"
CORPUS = ROOT.parent / "shared" / "corpus"


class Run:
    """A finished command, and its run folder if it made one."""

    def __init__(self, folder, status=None, output=""):
        self.folder = Path(folder)
        self.status = status
        self.output = output

    def __repr__(self):
        return f"<exit {self.status}\n{self.output}>"

    @property
    def report(self):
        return json.loads((self.folder / "report.json").read_text())

    @property
    def journal(self):
        lines = (self.folder / "journal.jsonl").read_text().splitlines()
        return [json.loads(line) for line in lines]

    def findings(self, code=None, severity=None):
        return [finding for finding in self.report["findings"]
                if code in (None, finding["code"]) and severity in (None, finding["severity"])]

    def codes(self, severity="fail"):
        return {finding["code"] for finding in self.findings(severity=severity)}

    def steps(self, check):
        return [step for step in self.report["steps"] if step["check"] == check]

    def step(self, check):
        (only,) = self.steps(check)
        return only

    @property
    def not_tested(self):
        return "\n".join(f"{item['what']}: {item['why']}" for item in self.report["not_tested"])


class Started:
    """A run in the background."""

    def __init__(self, process, folder, log):
        self.process = process
        self.folder = folder
        self.log = log

    def wait_until(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not (result := condition()):
            assert self.process.poll() is None or condition(), self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)
        return result

    def records(self, kind):
        path = self.folder / "journal.jsonl"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [record for record in map(json.loads, lines) if record["type"] == kind]

    def worker(self, check):
        """The process id of a check's first worker, once it has completed some work."""
        def working():
            jobs = {record["job"] for record in self.records("progress")}
            return [record["pid"] for record in self.records("step_start")
                    if record["check"] == check and record["job"] in jobs]
        return self.wait_until(working)[0]

    def finish(self, timeout=300):
        status = self.process.wait(timeout)
        return Run(self.folder, status, self.log.read_text(errors="replace"))


class Product:
    """`qualify` with a state directory of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "state"
        self.environment = {**os.environ, "QUALIFY_STATE_DIR": str(self.state)}
        self.numbers = itertools.count(1)
        self.started = []

    def __call__(self, *arguments, env=None, timeout=300, **options):
        return subprocess.run([BINARY, *map(str, arguments)], capture_output=True, text=True,
                              errors="replace", timeout=timeout, stdin=subprocess.DEVNULL,
                              env={**self.environment, **(env or {})}, **options)

    def profile(self, profile):
        """A built-in name or path as it is; YAML text, or a step as a dict, in a file."""
        if isinstance(profile, dict):
            profile = json.dumps(profile if {"stages", "extends"} & set(profile)
                                 else {"stages": [{"steps": [profile]}]})
        if not isinstance(profile, str) or ":" not in profile:
            return profile
        path = self.folder / f"profile{next(self.numbers)}.yaml"
        path.write_text(textwrap.dedent(profile))
        return path

    def start(self, profile, *flags, env=None, **options):
        folder = self.folder / f"run{next(self.numbers)}"
        log = folder.with_suffix(".log")
        command = [BINARY, "run", self.profile(profile), "--out", folder, *map(str, flags)]
        with log.open("w") as output:
            process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                       stderr=subprocess.STDOUT, start_new_session=True,
                                       env={**self.environment, **(env or {})}, **options)
        self.started.append(process)
        return Started(process, folder, log)

    def run(self, profile, *flags, timeout=300, **options):
        return self.start(profile, *flags, **options).finish(timeout)

    def close(self):
        for process in self.started:
            process.kill()
            process.wait()


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False
