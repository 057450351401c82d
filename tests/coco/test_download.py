import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from ioid.coco.download import download, fetch_coco
from ioid.errors import InputError

PHOTO = bytes(range(256)) * 40
NEEDED = [
    "val2017",
    "annotations/captions_val2017.json",
    "annotations/panoptic_val2017.json",
    "annotations/panoptic_val2017",
]


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


class Host(BaseHTTPRequestHandler):
    def do_GET(self):
        server, asked = self.server, self.headers.get("Range")
        server.requests.append((self.path, asked))
        if self.path not in server.files:
            return self.send_error(404)
        content = server.files[self.path]
        version = f'"{hash(content)}"'
        start = int(asked[6:-1]) if asked and server.resumes and self.headers.get("If-Range") == version else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", version)
        self.end_headers()
        self.wfile.write(content[start:][: server.cuts.pop(0) if server.cuts else None])
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    server.url, server.requests, server.cuts, server.resumes = f"http://127.0.0.1:{server.server_port}", [], [], True
    server.files = {
        "/zips/val2017.zip": zipped({"val2017/1.jpg": PHOTO, "val2017/../../escaped": "", "val2017/2.jpg": PHOTO}),
        "/annotations/annotations_trainval2017.zip": zipped(
            {"annotations/captions_val2017.json": "captions", "annotations/instances_train2017.json": ""}
        ),
        "/annotations/panoptic_annotations_trainval2017.zip": zipped(
            {
                "annotations/panoptic_val2017.json": "panoptic",
                "annotations/panoptic_val2017.zip": zipped({"panoptic_val2017/1.png": "mask"}),
                "annotations/panoptic_train2017.zip": zipped({"panoptic_train2017/9.png": ""}),
                "__MACOSX/annotations/._panoptic_val2017.zip": "",
            }
        ),
    }
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    yield server
    server.shutdown()
    server.server_close()


def fetch(host, folder, needed=NEEDED):
    return fetch_coco(str(folder / "coco"), needed, folder / "downloads", host.url, pause=0)


def test_unpacks_what_is_needed_from_nested_archives_and_then_asks_for_nothing(host, tmp_path):
    fetch(host, tmp_path)
    assert {str(f.relative_to(tmp_path)): f.read_bytes() for f in tmp_path.rglob("*") if f.is_file()} == {
        "coco/val2017/1.jpg": PHOTO,
        "coco/val2017/2.jpg": PHOTO,
        "coco/annotations/captions_val2017.json": b"captions",
        "coco/annotations/panoptic_val2017.json": b"panoptic",
        "coco/annotations/panoptic_val2017/1.png": b"mask",
    }
    assert (fetch(host, tmp_path), len(host.requests)) == ([], 3)
    (tmp_path / "coco/annotations/captions_val2017.json").unlink()
    assert fetch(host, tmp_path) == ["annotations/annotations_trainval2017.zip"]


@pytest.mark.parametrize(("resumes", "last"), [(True, "bytes=7000-"), (False, "bytes=4000-")])
def test_carries_on_after_a_dropped_connection(host, tmp_path, resumes, last):
    host.cuts, host.resumes = [3000, 4000], resumes
    download(host.url + "/zips/val2017.zip", tmp_path / "a.zip", 0)
    assert [asked for _, asked in host.requests] == [None, "bytes=3000-", last]
    assert (tmp_path / "a.zip").read_bytes() == host.files["/zips/val2017.zip"]


@pytest.mark.parametrize("changed", [False, True])
def test_a_later_run_carries_on_unless_the_file_has_changed(host, tmp_path, changed):
    host.cuts = [3000, 0, 0, 0, 0]
    with pytest.raises(InputError, match="Run again to carry on"):
        fetch(host, tmp_path, ["val2017"])
    if changed:
        host.files["/zips/val2017.zip"] = zipped({"val2017/1.jpg": PHOTO[::-1]})
    fetch(host, tmp_path, ["val2017"])
    assert host.requests[-1][1] == "bytes=3000-"
    assert (tmp_path / "coco/val2017/1.jpg").read_bytes() == (PHOTO[::-1] if changed else PHOTO)


def test_a_damaged_archive_is_refused_and_its_half_is_not_taken_for_the_whole(host, tmp_path):
    good = host.files["/zips/val2017.zip"]
    host.files["/zips/val2017.zip"] = good[:15000] + b"damage" + good[15006:]
    with pytest.raises(InputError, match="the archive is damaged"):
        fetch(host, tmp_path, ["val2017"])
    assert not (tmp_path / "coco/val2017/2.jpg").exists()
    host.files["/zips/val2017.zip"] = good
    fetch(host, tmp_path, ["val2017"])
    assert (tmp_path / "coco/val2017/2.jpg").read_bytes() == PHOTO


def test_a_missing_archive_is_named_at_once(host, tmp_path):
    with pytest.raises(InputError, match=r"train2017\.zip: cannot be downloaded: HTTP Error 404"):
        fetch(host, tmp_path, ["train2017"])
    assert len(host.requests) == 1
