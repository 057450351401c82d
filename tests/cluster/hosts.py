"""Machines made of namespaces. They share a private network with no route out, and see only their own folder."""

import ctypes
import os
import re
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

CLONE_NEWNET = 0x40000000
PATIENCE = 900


def wait_for(condition, what, *, unless_ended=None):
    deadline = time.monotonic() + PATIENCE
    while True:
        ended = unless_ended and unless_ended.popen.poll() is not None
        if result := condition():
            return result
        if ended or time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}\n{unless_ended.log[-8000:] if unless_ended else ''}")
        time.sleep(0.2)


class Process:
    """A command in a PID namespace of its own, so that its end is the end of all that it started."""

    def __init__(self, command, environment, log_file):
        self.log_file = log_file
        with log_file.open("wb") as log:
            self.popen = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def until(self, text):
        wait_for(lambda: text in self.log, repr(text), unless_ended=self)

    def finish(self, *, succeeds=True):
        assert (self.popen.wait(PATIENCE) == 0) == succeeds, self.log[-8000:]
        return self.log

    def descendants(self, pattern=""):
        """Those whose command line matches."""
        found = []
        for process in psutil.Process(self.popen.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                found += [process] * bool(re.search(pattern, " ".join(process.cmdline())))
        return found

    def kill(self):
        if self.popen.poll() is None:
            inside = self.descendants()
            self.popen.kill()
            self.popen.wait()
            wait_for(lambda: not any(map(_alive, inside)), "processes to end")


class Host:
    """`folder` is the host's own. It sees it at the path of the folder that holds all the hosts'."""

    def __init__(self, folder, address, environment):
        self.folder, self.address, self.processes = folder, address, []
        base = folder.parent
        for name in ("home", "tmp"):
            (folder / name).mkdir(parents=True)
        self.environment = environment | {"HOME": f"{base}/home", "TMPDIR": f"{base}/tmp"}
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{address} {folder.name}\n")
        script = f"""
            hostname {folder.name}
            mount --bind {folder}/hosts /etc/hosts
            mount --bind /dev/null /etc/resolv.conf
            mount --bind {folder} {base}
            ip link set lo up
            echo ready
            exec cat
        """
        # The namespaces last until this pipe closes, which it does however the tests end.
        command = ["unshare", "--net", "--mount", "--uts", "sh", "-ec", script]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.holder.stdout.readline() == "ready\n", "these tests need root, unshare and ip"

    def ip(self, *commands):
        enter = ["nsenter", f"--target={self.holder.pid}", "--net", "ip", "-batch", "-"]
        return subprocess.run(enter, input="\n".join(commands), text=True, check=True, stdout=subprocess.PIPE).stdout

    def become_hub(self):
        self.ip("link add eth0 type bridge")
        self._come_up()

    def plug_into(self, hub):
        name = self.folder.name
        hub.ip(f"link add {name} type veth peer name eth0 netns {self.holder.pid}", f"link set {name} master eth0 up")
        self._come_up()

    def start(self, *command, within=".", **variables):
        enter = ["setpriv", "--pdeathsig=KILL", "nsenter", f"--target={self.holder.pid}", "--net", "--mount", "--uts"]
        isolate = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        # The shell stays as the namespace's init, and reaps orphans.
        shell = ["bash", "-c", 'cd "$0" && "$@"; exit $?', str(self.folder.parent / within)]
        log = self.folder / f"{len(self.processes)}.log"
        self.processes.append(Process([*enter, *isolate, *shell, *command], self.environment | variables, log))
        return self.processes[-1]

    @contextmanager
    def network(self):
        """Put this thread on the host's network."""
        with open("/proc/thread-self/ns/net") as own, open(f"/proc/{self.holder.pid}/ns/net") as hosts:
            _enter(hosts)
            try:
                yield
            finally:
                _enter(own)

    def close(self):
        for process in self.processes:
            process.kill()
        self.holder.communicate()

    def _come_up(self):
        self.ip(f"address add {self.address}/24 dev eth0", "link set eth0 up")


def _enter(namespace):
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), CLONE_NEWNET):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
