import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ioid import tables
from ioid.cli import main
from ioid.errors import InputError
from ioid.labels.schemas import LINKS
from ioid.review.server import listen
from ioid.review.session import Change, ConflictError, Progress
from tests.review.tiny import DOG, LEFT, LINK_ROWS, RIGHT, SEGMENT_BOXES, STANDING, WALKING, span

MAN, OTHER_MAN = span(WALKING, "man"), span(STANDING, "man")


def write_links(project, rows):
    tables.write_table(project / "outputs/resolve/proposals.parquet", pa.Table.from_pylist(rows, LINKS), LINKS)


def test_the_least_confident_open_link_comes_first(open_session):
    session = open_session()
    assert session.upcoming(5) == [1, 2, 0]
    assert session.upcoming(1, seen=[1]) == [2]
    session.decide(1, [Change(*MAN, None, [LEFT]), Change(*OTHER_MAN, None, [LEFT, RIGHT])], None, 6)
    assert session.upcoming(5) == [2, 1, 0]
    session.decide(2, [], True, 2)
    assert session.upcoming(5) == [1, 0]
    assert session.progress() == Progress(nouns=5, open_nouns=2, images=3, open_images=2, instances=2, seconds=8)


def test_sure_links_and_filtered_captions_are_not_asked_about(project, open_session):
    assert open_session(max_confidence=0.5).progress().open_nouns == 2
    write_links(project, [{**row, "used": row["image_id"] != 8} for row in LINK_ROWS])
    assert open_session().upcoming(5) == [2, 0]


def test_a_second_server_cannot_overwrite_what_it_has_not_seen(project, open_session):
    first, second = open_session(), open_session()
    first.decide(1, [Change(*MAN, None, [RIGHT])], None, 1)
    saved = (project / "decisions.jsonl").read_bytes()
    with pytest.raises(ConflictError, match="man"):
        second.decide(1, [Change(*OTHER_MAN, None, [LEFT]), Change(*MAN, None, [LEFT])], None, 1)
    second.decide(1, [Change(*MAN, None, [RIGHT])], None, 1)
    with pytest.raises(InputError, match="no segment 999"):
        second.decide(1, [Change(*MAN, [RIGHT], [999])], None, 1)
    assert (project / "decisions.jsonl").read_bytes() == saved
    first.decide(1, [], True, 1)
    with pytest.raises(ConflictError, match="discarded"):
        second.decide(1, [Change(*MAN, [RIGHT], [DOG])], None, 1)


answers = st.none() | st.lists(st.sampled_from(list(SEGMENT_BOXES)), max_size=3)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), answers | st.booleans()), max_size=12))
def test_a_restart_finds_the_same_state(project, open_session, steps):
    (project / "decisions.jsonl").unlink(missing_ok=True)
    session = open_session()
    for image, place, answer in steps:
        nouns, discarded = session.state(image)
        noun = nouns[place % len(nouns)]
        if isinstance(answer, bool):
            session.decide(image, [], answer, 1)
        elif not discarded:
            session.decide(image, [Change(*noun.span, noun.answer, answer)], None, 1)
    again = open_session()
    assert (again.progress(), again.upcoming(3)) == (session.progress(), session.upcoming(3))
    assert [again.state(image) for image in range(3)] == [session.state(image) for image in range(3)]


def test_the_command_says_what_is_wrong(project, monkeypatch, capsys):
    def error(*options):
        assert main(["review", "--no-browser", "--port=0", *options]) == 2
        return capsys.readouterr().err

    monkeypatch.chdir(project)
    assert "between 0 and 1" in error("--max-confidence=7")
    with listen("127.0.0.1", 0) as taken:
        assert "another --port" in error(f"--port={taken.getsockname()[1]}")
    write_links(project, [{**LINK_ROWS[0], "image_id": 99}])
    assert "no longer has" in error()
    write_links(project, [])
    assert "nothing to review" in error()
    monkeypatch.chdir(project / "outputs")
    assert "dvc repro resolve" in error()
