"""Writes the journal of an invented burn-in of a shelf of disks, without waiting for it.

Records have the shapes and the intervals that the supervisor and the checks give them, and a valid
hash chain. The numbers in them are made up.
"""
import hashlib
import json
import math
import random
import time

START = 1893492000
DISK_BYTES = 18_000_207_937_536
ZONES = 100
TRIAGE_SECONDS = 120
# The disks that go wrong in a run that fails.
STALLING, SLOW, HOT = 2, 1, 0
SUBJECTS = {"pci": "PCI bus and link speeds", "sensors": "temperatures and fans",
            "inventory": "the hardware's make-up", "smart": "drive health", "memory": "memory",
            "cpu": "the processors' arithmetic", "disk": "disk surfaces", "tape": "tape drives",
            "mce": "machine checks and ECC errors"}


class Journal:
    def __init__(self, file):
        self.file = file
        self.chain = ""
        self.elapsed = 0.0
        self.downtime = 0

    def add(self, kind, job=None, **fields):
        now = time.gmtime(START + self.elapsed + self.downtime)
        record = {"type": kind, "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", now),
                  "elapsed": round(self.elapsed, 3), **({"job": job["job"]} if job else {}),
                  **fields, "prev": self.chain}
        body = json.dumps(record, separators=(",", ":"))[:-1]
        self.chain = hashlib.sha256(body.encode()).hexdigest()[:16]
        self.file.write(f'{body},"hash":"{self.chain}"}}\n')

    def series(self, job, name, axes, points):
        keys = ("x_label", "x_unit", "y_label", "y_unit")
        self.add("series", job, name=name, **dict(zip(keys, axes)), points=points)


class LongRun:
    """`verdict` is how it ends. `label` goes into every text that a user or a device chooses."""

    def __init__(self, hours=36, disks=24, verdict="fail", label=""):
        self.seconds = int(hours * 3600)
        self.verdict = verdict
        self.label = label
        self.random = random.Random(1)
        self.disks = [self.drive(number) for number in range(disks)]
        self.tape = {"kind": "tape", "id": "HU1907T4K2", "model": "Ultrium 8", "path": "/dev/nst0"}
        self.targets = [{"kind": "host", "id": "host"}, *self.disks, self.tape]
        self.jobs = []
        self.resumed_at = 0
        stages = [["mce", "pci", "sensors"], ["inventory", "smart"],
                  ["memory", "cpu", "disk", "tape"], ["smart"]]
        steps = [(stage, check) for stage, checks in enumerate(stages) for check in checks]
        for step, (stage, check) in enumerate(steps, 1):
            targets = {"smart": self.disks, "disk": self.disks, "tape": [self.tape]}
            for target in targets.get(check, self.targets[:1]):
                self.jobs.append({
                    "job": len(self.jobs) + 1, "stage": stage, "step": step, "check": check,
                    "subject": SUBJECTS[check], "optional": False, "load": stage == 2,
                    "options": {"max_latency": "2s"} if check == "disk" else {},
                    "target": target["id"], "target_number": self.targets.index(target),
                    "writes": check in ("disk", "tape")})

    def drive(self, number):
        serial = f"{self.label}ZR5{self.random.randrange(16 ** 5):05X}"
        return {"kind": "disk", "id": serial, "serial": serial, "firmware": "SN04",
                "model": f"{self.label}ST18000NM000J-2TV103", "bay": str(number + 1),
                "path": f"/dev/sd{chr(ord('b') + number % 25)}", "link": "6.0 Gbps",
                "size_bytes": DISK_BYTES, "sector_bytes": 512, "rotational": True}

    def of(self, stage, check=None):
        return [job for job in self.jobs if job["stage"] == stage and check in (None, job["check"])]

    def suffers(self, job, fault):
        return self.verdict == "fail" and job["target_number"] == fault + 1

    def write(self, folder):
        folder.mkdir(exist_ok=True)
        with (folder / "journal.jsonl").open("w", encoding="ascii") as file:
            self.journal = Journal(file)
            self.begin()
            self.stage(1, self.triage)
            if self.stage(2, self.load):
                self.stage(3, self.self_test)
            self.sensors()
            self.end_steps(0, "pass")
            self.journal.add("run_end", message="The run ended")
        return folder

    def begin(self):
        self.stages = ["triage", f"{self.label}load", "self-test"]
        self.journal.add(
            "run_start", version="0.1.0", host=f"{self.label}shelf-3", format=1, simulated=False,
            system="Linux 6.1.0-28-amd64 x86_64", key_id="0123456789ABCDEF", run="5eed0123456789ab",
            message="The run started", notes={f"{self.label}order": f"{self.label}PO-4471"},
            plan={"profile": f"{self.label}burn-in", "targets": self.targets, "jobs": self.jobs,
                  "drives": self.targets[1:], "stages": [{"name": name} for name in self.stages],
                  "not_tested": [{"what": "file systems", "why": "not in this profile"}]})
        self.start_steps(0)
        rows = [("0000:00:03.1", "8 GT/s x8", "Root port"),
                ("  0000:41:00.0", "8 GT/s x8", f"{self.label}SAS3008 PCI-Express Fusion-MPT")]
        self.journal.add("table", self.of(0, "pci")[0], title="PCI paths", rows=[
            {"address": address, "capable": link, "running": link, "device": name}
            for address, link, name in rows])

    def start_steps(self, stage):
        for job in self.of(stage):
            self.journal.add("step_start", job, check=job["check"], pid=900 + job["job"])
        self.began = self.journal.elapsed

    def end_steps(self, stage, verdict, **fields):
        for job in self.of(stage):
            self.journal.add("step_end", job, verdict=verdict, clock=self.clock(job), **fields)

    def clock(self, job):
        """A new worker's clock and totals start from zero."""
        return self.journal.elapsed - max(self.resumed_at, self.began if job["stage"] else 0)

    def stage(self, number, work):
        name = self.stages[number - 1]
        self.journal.add("stage_start", stage=number, message=f"Stage {number} of 3: {name}")
        self.start_steps(number)
        if work() == "stopped":
            self.journal.add("stop", message="Stopping: asked to by `qualify stop`")
            self.end_steps(number, "incomplete", reason="the run was stopped", interrupted=True)
            return False
        self.end_steps(number, "pass")
        self.journal.add("stage_end", stage=number, message=f"Stage {number} ended: {name}")
        return True

    def triage(self):
        (job,) = self.of(1, "inventory")
        self.journal.add("measurements", job, values={
            "cpu": f"{self.label}AMD EPYC 7313P", "cores": 16, "installed_ram_bytes": 128 << 30,
            "ecc": "on"})
        self.journal.add("table", job, title="DIMMs", rows=[
            {"slot": f"DIMM_{letter}1", "size_bytes": 32 << 30, "part_number": "M393A4K40DB3-CWE"}
            for letter in "ABCD"])
        self.journal.elapsed += TRIAGE_SECONDS
        self.smart(1)

    def self_test(self):
        self.journal.elapsed += TRIAGE_SECONDS
        self.smart(3)

    def smart(self, stage):
        for job in self.of(stage, "smart"):
            grown = 24 if stage == 3 and self.suffers(job, STALLING) else 0
            self.journal.add("measurements", job, values={
                "self_test_result": "passed", "reallocated_sectors": grown, "pending_sectors": 0,
                "temperature_celsius": self.random.randint(33, 40)})
            self.journal.add("table", job, title="SMART before and after", rows=[
                {"value": name, "before": 0, "after": grown if number == 0 else 0}
                for number, name in enumerate(["Reallocated_Sector_Ct", "Current_Pending_Sector",
                                               "Offline_Uncorrectable", "UDMA_CRC_Error_Count"])])
            self.journal.add("evidence", job, name="smartctl-after.txt", bytes=14000,
                             file=f"evidence/{job['job']:02}-smart/smartctl-after.txt")
            if grown:
                self.finding(job, "fail", "smart.reallocated", "24 sectors were reallocated during "
                             "the run", "Return the drive.")

    def finding(self, job, severity, code, message, advice, part=None):
        self.journal.add("finding", job, code=code, severity=severity, part=part or job["target"],
                         message=self.label + message, advice=advice)

    def load(self):
        self.sweep_tape()
        for clock in range(30, self.seconds + 1, 30):
            self.journal.elapsed = self.began + clock
            self.sample(clock)
            if self.verdict == "incomplete" and clock > 0.6 * self.seconds:
                return "stopped"
            if self.verdict == "fail":
                self.go_wrong(clock)
        return "done"

    def sample(self, clock):
        for job in self.of(2) + (self.of(0) if clock % 60 == 0 else []):
            self.journal.add("progress", job, phase="pass 1: writing", clock=self.clock(job),
                             fraction=round(clock / self.seconds, 5), bytes=clock * 201_326_592,
                             bytes_per_second=self.random.randrange(150_000_000, 260_000_000))
        for job in self.of(2, "memory") + self.of(2, "cpu") if clock % 60 == 0 else []:
            self.journal.add("measurements", job, values={
                "seconds": self.clock(job), "threads": 16, "passes": clock // 400,
                "miscompares": 0})
        for job in self.of(2, "disk"):
            if clock % 60 == 0:
                self.measure_disk(job, clock)
            if clock % 600 == 0:
                self.checkpoint(job, clock)
            if clock % (3 * 3600) == 0 or clock == self.seconds:
                self.chart_disk(job, clock)
        if clock % 1800 == 0:
            self.sensors()

    def measure_disk(self, job, clock):
        rate = 200e6 + job["job"] % 7 * 2e6 + self.random.randrange(99999)
        stalls = self.suffers(job, STALLING)
        moved = int(rate * self.clock(job) / 2)
        self.journal.add("measurements", job, values={
            "seconds": self.clock(job) + self.random.random() / 9, "bytes_read": moved,
            "bytes_written": moved, "read_bytes_per_second": rate,
            "write_bytes_per_second": rate * 0.97, "iops": round(rate / 2 ** 20),
            "covered_bytes": min(DISK_BYTES, int(rate * clock / 2)),
            "coverage_percent": min(100, 50 * rate * clock / DISK_BYTES),
            **({"stalls": 3 * stalls, "failed_requests": 0, "engine": "io_uring",
                "read_latency_max_seconds": 2.9 if stalls else 0.06 + job["job"] % 5 / 100}
               if clock == 60 else {})})

    def checkpoint(self, job, clock):
        done = clock * 100_663_296
        self.journal.add("remember", job, key=f"checkpoint.{job['step']}", value={
            "pass": 0, "finished": done, "written": 0, "verified": 0, "verifying": False,
            "duration": float(self.seconds), "reads": [done, clock / 2.01], "stalls": 0,
            "writes": [done, clock / 1.99], "failed_requests": 0, "longest_wait": 0.0712})
        if clock % 3600 == 0:
            self.journal.add("remember", job, key="disk.zones", value=[
                [self.random.randrange(120_000, 280_000) for _ in range(ZONES)] for _ in range(4)])

    def chart_disk(self, job, clock):
        noise = self.random.uniform
        offsets = [zone * (DISK_BYTES // ZONES) for zone in range(ZONES)]
        for name in ("read", "write"):
            rates = [(262e6 + job["job"] % 7 * 3e6) * math.sqrt(1 - 0.78 * zone / ZONES) *
                     noise(0.985, 1.015) for zone in range(ZONES)]
            latencies = [round(noise(0.03, 0.07), 6) for _ in offsets]
            counts = [[2 ** power / 1e9, int(clock * 50 / 9 ** abs(power - 23)) + 1]
                      for power in range(20, 27)]
            if name == "read" and self.suffers(job, SLOW):
                rates[40:46] = [rate / 5 for rate in rates[40:46]]
            if name == "read" and self.suffers(job, STALLING):
                latencies[61] = latencies[63] = 2.9
                counts.append([2 ** 31 / 1e9, 3])
            self.journal.series(job, f"{name}_latency",
                                ("latency", "seconds", "requests", "count"), counts)
            self.journal.series(job, f"{name}_rate",
                                ("offset", "bytes", "rate", "bytes_per_second"),
                                list(zip(offsets, map(round, rates))))
            self.journal.series(job, f"{name}_longest_latency",
                                ("offset", "bytes", "latency", "seconds"),
                                list(zip(offsets, latencies)))

    def sweep_tape(self):
        (job,) = self.of(2, "tape")
        sizes = [16384 << power for power in range(9)]
        axes = ("Block size", "bytes", "Rate", "bytes_per_second")
        for name, best in (("Write", 300e6), ("Read", 340e6)):
            self.journal.series(job, f"{name} rate by block size", axes,
                                [[size, best * size / (size + 40000)] for size in sizes])
        self.journal.series(job, "Floor by block size", axes,
                            [[sizes[0], 112e6], [sizes[-1], 112e6]])

    def sensors(self):
        (job,) = self.of(0, "sensors")
        usual = {"CPU Tctl": 74, **{f"DIMM_{letter}1": 52 for letter in "ABCD"},
                 **{disk["id"]: 36 + number % 7 for number, disk in enumerate(self.disks)}}
        times = [round(self.journal.elapsed * point / 119) for point in range(120)]
        for name, level in usual.items():
            self.journal.series(job, name, ("time", "seconds", "temperature", "celsius"), [
                [at, round(28 + (level - 28) * (1 - math.exp(-at / 2000)) +
                           math.sin(at / 13000) + self.random.random())] for at in times])
        for fan in range(1, 5):
            self.journal.series(job, f"FAN{fan}", ("time", "seconds", "fan speed", "rpm"), [
                [at, 5200 + 300 * fan + self.random.randrange(120)] for at in times])
        self.journal.add("table", job, title="Temperatures", rows=[
            {"sensor": name, "latest_celsius": level, "highest_celsius": level + 2,
             "pause_at_celsius": 55 if level < 50 else 90} for name, level in usual.items()])

    def go_wrong(self, clock):
        def at(share):
            return clock == int(share * self.seconds) // 30 * 30
        disks = self.of(2, "disk")
        if at(0.3):
            self.finding(disks[SLOW], "warn", "disk.slow_region", "7.2 TB to 8.3 TB read at 43 "
                         "MB/s, and its neighbours at 215 MB/s", "Watch the SMART counters.")
        if at(0.42) or at(0.44) or at(0.8):
            self.finding(disks[STALLING], "fail", "disk.stall", f"a read at LBA {clock * 4096:#x} "
                         "took 2.9 s; the limit is 2 s", "No other disk stalled: replace this one.")
        if at(0.5):
            self.journal.add("pause_load", message=f"Pausing the load on {disks[HOT]['target']}")
        if at(0.65):
            self.journal.downtime += 420
            self.journal.add("resume", message="The run was resumed in a new boot", new_boot=True,
                             key_id="0123456789ABCDEF")
            self.finding(None, "fail", "run.unexpected_reboot", "the machine started again in "
                         "mid-run", "Suspect the power supply, heat, RAM or a CPU.", part="host")
            for job in self.of(0) + self.of(2):
                self.journal.add("step_start", job, check=job["check"], pid=700 + job["job"])
            self.resumed_at = self.journal.elapsed
