"""The application is called in process: these tests open no socket."""

import pytest
from fastapi.testclient import TestClient

from ioid.review.decisions import read_decisions
from ioid.review.server import create_app

IMAGE = "/api/images/tiny/8"


@pytest.fixture
def client(open_session):
    return TestClient(create_app(open_session()), base_url="http://127.0.0.1:8642")


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://site.test"},
        {"Origin": "http://127.0.0.1:8000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "site.test:8642", "Origin": "http://site.test:8642", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.site.test"},
    ],
)
def test_other_sites_neither_read_nor_post(client, project, headers):
    assert client.get(IMAGE, headers=headers).status_code == 403
    assert client.get(f"{IMAGE}/photo", headers=headers).status_code == 403
    assert client.post(IMAGE, json={"discarded": True}, headers=headers).status_code == 403
    assert not read_decisions(project / "decisions.jsonl")


def test_a_form_cannot_post(client):
    assert client.post(IMAGE, content='{"discarded":true}', headers={"Content-Type": "text/plain"}).status_code == 403


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1", "[::1]:8642"])
def test_the_page_works_under_any_local_name_and_forwarded_port(client, host):
    reply = client.post(IMAGE, json={"discarded": True}, headers={"Host": host, "Origin": f"http://{host}"})
    assert reply.json()["discarded"]


def test_the_page_can_be_linked_to_but_not_framed(client):
    reply = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})
    assert reply.status_code == 200
    assert "frame-ancestors 'none'" in reply.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    "path", ["/decisions.jsonl", "/%2e%2e/server.py", "/api/images/tiny/9/photo", "/api/images/%2e%2e/0.png/photo"]
)
def test_only_the_datasets_images_are_given_out(client, path):
    assert client.get(path).status_code == 404


def test_a_file_that_is_no_photo_is_not_given_out(client, project):
    (project / "1.png").write_text("private notes")
    reply = client.get(f"{IMAGE}/photo")
    assert reply.status_code == 422
    assert "1.png: not an image" in reply.text
    assert "private" not in reply.text


@pytest.mark.parametrize("body", [[], {"seconds": -1}, {"changes": [{"caption": "x"}]}, {"discard": True}])
def test_a_malformed_decision_is_refused(client, project, body):
    assert client.post(IMAGE, json=body).status_code == 422
    assert not read_decisions(project / "decisions.jsonl")
