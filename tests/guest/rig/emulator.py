"""One QEMU process, and the requests that its guest makes of the host."""

import contextlib
import json
import socket
import subprocess
import time

from . import host
from .errors import GuestError
from .result import Ending


class Emulator(contextlib.ExitStack):
    """Starts QEMU, and kills it at the end of the `with` block."""

    def __init__(self, arguments, folder, timeout):
        super().__init__()
        self.folder = folder
        self.deadline = time.monotonic() + timeout
        self.negotiated = False
        self.requests, requests_end = socket.socketpair()
        self.qmp, qmp_end = socket.socketpair()
        self.request_lines = self.requests.makefile(errors="replace")
        self.qmp_lines = self.qmp.makefile()
        for resource in (self.requests, self.qmp, self.request_lines, self.qmp_lines):
            self.enter_context(resource)
        with requests_end, qmp_end, open(folder / "qemu", "w") as log:
            # setpriv ends QEMU with this process, even if that is killed.
            process = subprocess.Popen(
                [host.program("setpriv"), "--pdeathsig", "KILL",
                 host.program("qemu-system-x86_64"), "-serial", f"file:{folder / 'console'}",
                 "-chardev", f"socket,id=requests,fd={requests_end.fileno()}",
                 "-serial", "chardev:requests",
                 "-chardev", f"socket,id=qmp,fd={qmp_end.fileno()}", "-mon", "qmp,mode=control",
                 *arguments],
                pass_fds=[requests_end.fileno(), qmp_end.fileno()],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.callback(process.wait)
        self.callback(process.kill)

    def read_line(self, connection, lines):
        connection.settimeout(max(self.deadline - time.monotonic(), 0.001))
        line = lines.readline()
        if not line:
            raise ConnectionResetError
        return line

    def execute(self, command, arguments):
        self.qmp.sendall(json.dumps({"execute": command, "arguments": arguments}).encode())
        while True:
            message = json.loads(self.read_line(self.qmp, self.qmp_lines))
            if "error" in message:
                raise GuestError(f"QEMU refused {command}: {message['error']}")
            if "return" in message:
                return message["return"]

    def monitor(self, command):
        if not self.negotiated:
            self.execute("qmp_capabilities", {})
            self.negotiated = True
        return self.execute("human-monitor-command", {"command-line": command}).replace("\r", "")

    def serve(self, hooks):
        """Answers the guest until the boot is over. Returns the Ending and the exit status."""
        handlers = {"monitor": self.monitor, **hooks}
        try:
            while True:
                request = self.read_line(self.requests, self.request_lines)
                name, _, argument = request.strip().partition(" ")
                if name == "exit":
                    return Ending.EXIT, int(argument)
                if name == "power_cut":
                    return Ending.POWER_CUT, None
                if name not in handlers:
                    raise GuestError(f"the guest asked for {name!r}, which is not a hook")
                (self.folder / "reply").write_text(handlers[name](argument) or "")
                self.requests.sendall(b"\n")
        except TimeoutError:
            return Ending.TIMEOUT, None
        except ConnectionError:
            return Ending.CRASH, None
