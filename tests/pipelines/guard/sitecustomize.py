"""On PYTHONPATH, this stops every Python process short of any host but loopback, and notes what it saw."""

import os
import sys

LOOPBACK = (None, "", "localhost", "127.0.0.1", "::1")


def note(line):
    with open(os.environ["IOID_GUARD_LOG"], "a") as file:
        print(line, file=file)


def hook(event, arguments):
    host = None
    if event == "open" and str(arguments[0]).endswith("ray_bootstrap_config.yaml"):
        note(f"bootstrap {arguments[1]} {os.path.exists(arguments[0])}")
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    if host not in LOOPBACK:
        note(f"blocked {host} in {sys.argv[0]}")
        raise PermissionError(f"the tests block {host}")


sys.addaudithook(hook)
