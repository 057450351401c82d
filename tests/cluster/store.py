"""An S3 server that can stall chosen writes, and go away. Files in its working folder steer it.

hold    while a write's path matches this pattern it waits, and then it is refused, so only a live client repeats it
held    the paths that have waited
away    while this exists, nothing listens
writes  the paths that were written
"""

import io
import logging
import re
import sys
import threading
import time
from pathlib import Path

from moto.server import create_backend_app
from werkzeug.serving import make_server
from werkzeug.wsgi import get_input_stream


def note(name, path):
    with open(name, "a") as file:
        print(path, file=file)


def wait_while(condition):
    while condition():
        time.sleep(0.05)


def steered(s3):
    one_at_a_time = threading.Lock()

    def application(environ, respond):
        path, writing = environ["PATH_INFO"], environ["REQUEST_METHOD"] == "PUT"
        environ["wsgi.input"] = io.BytesIO(get_input_stream(environ).read())

        def on_hold():
            pattern = Path("hold").read_text()
            return writing and pattern and re.search(pattern, path)

        if on_hold():
            note("held", path)
            wait_while(on_hold)
            respond("503 Service Unavailable", [("Content-Length", "0")])
            return []
        with one_at_a_time:
            body = list(s3(environ, respond))
            if writing:
                note("writes", path)
        return body

    return application


def main():
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    for name in ("hold", "held", "writes"):
        Path(name).touch()
    application, away = steered(create_backend_app("s3")), Path("away")
    while True:
        server = make_server(sys.argv[1], int(sys.argv[2]), application, threaded=True)
        threading.Thread(target=server.serve_forever).start()
        wait_while(lambda: not away.exists())
        server.shutdown()
        wait_while(away.exists)


if __name__ == "__main__":
    main()
