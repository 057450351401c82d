"""Check and correct the pipeline's labels on a local web page."""

import argparse
import contextlib
import ipaddress
import sys
import threading
import webbrowser
from pathlib import Path

from ioid.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=8642, help="0 takes a free one (default: %(default)s)")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument(
        "--max-confidence",
        type=float,
        default=1,
        metavar="P",
        help="ask only about links that the rules are at most this sure of (default: 1, all)",
    )


def run(args: argparse.Namespace) -> int:
    from ioid.review import decisions, server
    from ioid.review.journal import Journal
    from ioid.review.session import Session, load_dataset

    if not 0 <= args.max_confidence <= 1:
        raise InputError(f"--max-confidence must be between 0 and 1, not {args.max_confidence}")
    with server.listen(args.host, args.port) as listener, contextlib.suppress(KeyboardInterrupt):
        session = Session(load_dataset("outputs"), Journal(Path(decisions.FILE)), args.max_confidence)
        app = server.create_app(session, args.host)
        address, port = listener.getsockname()[:2]
        if not ipaddress.ip_address(address).is_loopback:
            print(f"ioid: there is no login: whoever can reach {address} can read and relabel", file=sys.stderr)
        url = f"http://[{address}]:{port}/" if ":" in address else f"http://{address}:{port}/"
        progress = session.progress()
        print(f"{progress.open_nouns:,} nouns to review in {progress.open_images:,} images, at {url}")
        print(f"Decisions go to {decisions.FILE}, and `dvc repro` applies them. Ctrl+C stops the server.", flush=True)
        if not args.no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        server.make_server(app).run([listener])
    return 0
