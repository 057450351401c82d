"""`ioid review` as a process, and headless Chromium to open it with. The tests use both too."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

NO_CHROMIUM = "needs `chromium` or `google-chrome` on PATH (Debian: apt install chromium)"


def find_chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium(), args=["--disable-gpu", "--disable-quic"])


@contextmanager
def review_server(project: Path, port: int = 0) -> Iterator[tuple[str, int]]:
    """Its address and process id. It ends by SIGKILL, with no chance to tidy up."""
    command = [Path(sys.executable).with_name("ioid"), "review", "--no-browser", f"--port={port}"]
    with subprocess.Popen(list(map(str, command)), cwd=project, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            address = re.search(r"http://\S+", process.stdout.readline())
            assert address, "the server did not start"
            yield address[0], process.pid
        finally:
            process.kill()


def press(page: Page, *keys: str) -> None:
    """Type without waiting between keys, then wait until the page has done them all."""
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")
