"""A controller and SSH hosts, each in namespaces of its own, on a network that leads nowhere.

Each sees /usr, /etc and /var through an overlay, so what it installs never reaches the machine.
Ansible and sshd are downloaded into a layer of that overlay, unless the machine has them.
"""
import itertools
import os
import signal
import subprocess
import time
import uuid

from support.product import BINARY, ROOT

OVERLAYS = """
    set -e
    for top in usr etc var; do
        mkdir -p tools/$top $name/$top $name/work/$top
        mount -t overlay overlay /$top \
            -o lowerdir=$PWD/tools/$top:/$top,upperdir=$PWD/$name/$top,workdir=$PWD/$name/work/$top
    done
    mount -t tmpfs -o mode=755 tmpfs /run
    hostname $name
    ip link set lo up
"""
CONTROLLER = """
    ip link add name rack type bridge
    ip address add 192.0.2.254/24 dev rack
    ip link set rack up
"""
HOST = """
    rm -f /etc/apt/sources.list /etc/apt/sources.list.d/* /var/lib/man-db/auto-update
    mount -t tmpfs tmpfs /var/lib/apt/lists
    if [ ! -e $name/booted ]; then rm -rf /var/lib/qualify; touch $name/booted; fi
    grep -q ^sshd: /etc/passwd || echo sshd:x:65533:65534::/run/sshd:/bin/false >>/etc/passwd
    sed -i 's/^root:[^:]*:/root:*:/' /etc/shadow
    echo $boot >/run/boot_id
    mount --bind /run/boot_id /proc/sys/kernel/random/boot_id
    mkdir /run/sshd
    /usr/sbin/sshd -f /dev/null -h $PWD/$name/key -E $PWD/$name/sshd.log -o StrictModes=no \
        -o AuthorizedKeysFile=$PWD/controller/key.pub -o 'Subsystem=sftp internal-sftp'
"""
boots = itertools.count()


def wait_until(condition, timeout=900):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Machine:
    def __init__(self, rack_folder, name):
        self.name = name
        self.folder = rack_folder / name
        self.folder.mkdir()
        self.process = None
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.folder / "key"],
                       check=True)
        self.public_key = (self.folder / "key.pub").read_text()

    def start(self, script):
        # The first process reaps orphans, and ends the machine when the test closes its input.
        self.process = subprocess.Popen(
            ["unshare", "--net", "--mount", "--uts", "--pid", "--kill-child", "--mount-proc",
             "bash", "-c", f"{OVERLAYS}{script}\necho up; read -r _"],
            cwd=self.folder.parent, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
            env={"PATH": "/usr/sbin:/usr/bin", "name": self.name, "boot": str(uuid.uuid4())})
        assert self.process.stdout.readline() == "up\n"
        self.pid = int(subprocess.check_output(["pgrep", "-P", str(self.process.pid)]))

    def command(self, *arguments):
        return ["nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", "--pid",
                *map(str, arguments)]

    def shell(self, script):
        return subprocess.check_output(self.command("sh", "-ec", script), text=True, timeout=300,
                                       env={"PATH": "/usr/sbin:/usr/bin"})

    def cut_power(self):
        if self.process is not None:
            os.kill(self.pid, signal.SIGKILL)
            self.process.communicate()
            self.process = None


class Host(Machine):
    def __init__(self, controller, number):
        super().__init__(controller.folder.parent, f"node{number}")
        self.controller = controller
        self.number = number
        self.address = f"192.0.2.{number}"
        self.state = self.folder / "var/lib/qualify"

    def boot(self):
        self.start(HOST)
        port = f"port{next(boots)}"
        subprocess.run(["nsenter", f"--target={self.controller.pid}", "--net", "sh", "-ec", f"""
            ip link add name {port} type veth peer name eth0 netns {self.pid}
            ip link set {port} master rack up"""], check=True)
        self.shell(f"ip link set eth0 address 02:00:00:00:00:{self.number:02x} up\n"
                   f"ip address add {self.address}/24 dev eth0")


class Rack:
    def __init__(self, folder, size):
        self.folder = folder
        self.controller = Machine(folder, "controller")
        self.hosts = [Host(self.controller, number + 1) for number in range(size)]

    def unpack_tools(self):
        archives = self.folder / "archives"
        (archives / "partial").mkdir(parents=True)
        subprocess.run(["apt-get", "-qq", "install", "--download-only", "--no-install-recommends",
                        "-o", f"Dir::Cache::archives={archives}", "-o", "Debug::NoLocking=1",
                        "ansible-core", "openssh-server", "python3-apt"], check=True)
        for package in archives.glob("*.deb"):
            subprocess.run(["dpkg", "--extract", package, self.folder / "tools"], check=True)

    def boot(self):
        self.unpack_tools()
        self.controller.start(CONTROLLER)
        (self.folder / "known_hosts").write_text(
            "".join(f"{host.address} {host.public_key}" for host in self.hosts))
        for host in self.hosts:
            host.boot()

    def start(self, command, log):
        """Runs a command on the controller, in packaging/ansible."""
        environment = {
            "PATH": f"{BINARY.parent}:/usr/bin", "LC_ALL": "C.UTF-8", "HOME": "/run",
            "ANSIBLE_HOME": "/run/ansible", "ANSIBLE_REMOTE_TMP": "/run/ansible",
            "ANSIBLE_SSH_CONTROL_PATH_DIR": "/run/ansible", "ANSIBLE_REMOTE_USER": "root",
            "ANSIBLE_PYTHON_INTERPRETER": "/usr/bin/python3",
            "ANSIBLE_PRIVATE_KEY_FILE": str(self.controller.folder / "key"),
            "ANSIBLE_SSH_COMMON_ARGS": f"-F none -o UserKnownHostsFile={self.folder}/known_hosts "
                                       "-o ServerAliveCountMax=1"}
        with log.open("w") as output:
            return subprocess.Popen(
                self.controller.command("env", "-C", ROOT / "packaging/ansible", *command),
                env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output)

    def close(self):
        for machine in (self.controller, *self.hosts):
            machine.cut_power()
