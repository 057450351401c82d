import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ioid.errors import InputError
from ioid.review.decisions import Answer, Discard, Span, encode, parse, read_decisions
from ioid.review.journal import Journal

HEADER = b'{"format":"ioid-decisions","version":1}\n'


def answer(segments, start=2, end=5, caption="A man and a teddy bear", image_id=1):
    return Answer(source="s", image_id=image_id, caption=caption, start=start, end=end, segments=segments)


def append(journal, *entries):
    with journal.locked() as file:
        journal.append(file, entries)


def standing(data):
    return {span[1:]: ids for span, ids in parse(data, "file")["s", 1].answers.items()}


@given(st.text(min_size=1), st.sets(st.integers(0, 2**63 - 1)))
def test_any_caption_is_one_line_and_comes_back(caption, ids):
    line = encode(answer(list(ids), 0, len(caption), caption))
    assert line.count(b"\n") == 1
    assert parse(HEADER + line, "file")["s", 1].answers == {Span(caption, 0, len(caption)): sorted(ids)}


def test_later_lines_overrule_and_null_takes_back():
    data = HEADER + encode(answer([1])) + encode(answer([5], 12, 22)) + encode(answer([])) + encode(answer([6], 18, 22))
    assert standing(data) == {(2, 5): [], (18, 22): [6]}
    assert standing(data + encode(answer(None))) == {(18, 22): [6]}


def test_files_can_be_joined_and_edited_on_windows():
    joined = HEADER + encode(answer([1])) + b"\n" + HEADER + encode(answer([2], 12, 22))
    assert standing(b"\xef\xbb\xbf" + joined.replace(b"\n", b"\r\n")) == {(2, 5): [1], (12, 22): [2]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HEADER.replace(b"1", b"2"), "line 1: this version"),
        (encode(answer([1])), "line 1: this version"),
        (HEADER + b"<<<<<<< HEAD\n", "line 2: not valid JSON"),
        (HEADER + b"[]\n", "line 2: Input should be"),
        (HEADER + encode(answer([1])).replace(b"segments", b"segmnts"), "line 2: segm"),
        (HEADER + encode(answer([1])).replace(b'"end":5', b'"end":99'), "line 2: start and end"),
    ],
)
def test_a_bad_file_is_named_and_left_alone(tmp_path, data, message):
    path = tmp_path / "decisions.jsonl"
    path.write_bytes(data)
    with pytest.raises(InputError, match=f"decisions.jsonl, {message}"):
        append(Journal(path), answer([1]))
    assert path.read_bytes() == data


def test_a_crash_at_any_byte_loses_only_the_unconfirmed_line(tmp_path):
    path, first, cut = tmp_path / "d.jsonl", encode(answer([1])), encode(answer([2], 0, 1, "é"))
    for length in range(len(cut) + 1):
        path.write_bytes(HEADER + first + cut[:length])
        append(Journal(path), answer([3], 12, 22))
        assert path.read_bytes() == HEADER + first + cut * (length >= len(cut) - 1) + encode(answer([3], 12, 22))


def test_a_decision_is_synced_and_a_full_disk_leaves_no_trace(tmp_path, monkeypatch):
    journal, synced = Journal(tmp_path / "d.jsonl"), []
    monkeypatch.setattr(os, "fsync", lambda _: synced.append(journal.path.read_bytes()))
    append(journal, answer([1]))
    assert synced[-1] == HEADER + encode(answer([1]))

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        append(journal, answer([2]), Discard(source="s", image_id=1, discarded=True))
    assert journal.path.read_bytes() == synced[-1]
    assert journal.decisions == read_decisions(journal.path)


def test_writers_at_the_same_time_lose_nothing(tmp_path):
    journals = [Journal(tmp_path / "d.jsonl") for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: append(journals[number % 2], answer([1], image_id=number)), range(60)))
    assert set(read_decisions(tmp_path / "d.jsonl")) == {("s", number) for number in range(60)}


def test_a_file_that_git_replaced_is_followed(tmp_path):
    journal = Journal(tmp_path / "d.jsonl")
    append(journal, answer([1]))
    (tmp_path / "pulled").write_bytes(HEADER + encode(answer([2])))
    (tmp_path / "pulled").replace(journal.path)
    append(journal, answer([3], 12, 22))
    assert standing(journal.path.read_bytes()) == {(2, 5): [2], (12, 22): [3]}
    assert journal.decisions == read_decisions(journal.path)
