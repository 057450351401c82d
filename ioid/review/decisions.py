"""`decisions.jsonl`: what people decided, one JSON object a line. A later line overrules an earlier one."""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from ioid import storage
from ioid.errors import InputError

FILE = "decisions.jsonl"
HEADER = {"format": "ioid-decisions", "version": 1}

ImageKey = tuple[str, int]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Span(NamedTuple):
    """A noun as `caption[start:end]`. It names no term of the lexicon and no row of a table, so it outlives both."""

    caption: str
    start: int
    end: int

    def overlaps(self, other: "Span") -> bool:
        return self.caption == other.caption and self.start < other.end and other.start < self.end


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    source: str
    image_id: int
    seconds: Seconds = 0
    at: str = ""


class Answer(_Entry):
    caption: str
    start: int
    end: int
    segments: list[int] | None
    """The segments that the noun means, which may be none. Null hands the noun back to the rules."""

    @model_validator(mode="after")
    def _check_span(self) -> "Answer":
        if not 0 <= self.start < self.end <= len(self.caption):
            raise ValueError("start and end must mark a part of the caption")
        return self


class Discard(_Entry):
    discarded: bool


Entry = Answer | Discard


@dataclass
class Decided:
    """What stands for one image. No two of its spans overlap."""

    answers: dict[Span, list[int]] = field(default_factory=dict)
    discarded: bool = False
    seconds: float = 0

    def add(self, entry: Entry) -> None:
        self.seconds += entry.seconds
        if isinstance(entry, Discard):
            self.discarded = entry.discarded
            return
        span = Span(entry.caption, entry.start, entry.end)
        self.answers = {other: ids for other, ids in self.answers.items() if not other.overlaps(span)}
        if entry.segments is not None:
            self.answers[span] = sorted(set(entry.segments))


Decisions = dict[ImageKey, Decided]


def record(decisions: Decisions, entry: Entry) -> None:
    decisions.setdefault((entry.source, entry.image_id), Decided()).add(entry)


def encode(entry: Entry) -> bytes:
    values = entry.model_dump()
    timing = {name: values.pop(name) for name in ("seconds", "at")}
    return orjson.dumps(values | timing, option=orjson.OPT_APPEND_NEWLINE)


def whole_lines(data: bytes) -> bytes:
    """`data` without a last line that a crash cut short. The page never confirmed such a line."""
    last = data[data.rfind(b"\n") + 1 :]
    try:
        orjson.loads(last)
    except orjson.JSONDecodeError:
        return data[: len(data) - len(last)]
    return data


def parse(data: bytes, url: storage.Location) -> Decisions:
    decisions: Decisions = {}
    has_header = False
    for number, line in enumerate(whole_lines(data.removeprefix(b"\xef\xbb\xbf")).splitlines(), 1):
        if not line.strip():
            continue
        try:
            values = orjson.loads(line)
            # A header may come again, so that two people's files can be joined end to end.
            if not has_header or (isinstance(values, dict) and "format" in values):
                if values != HEADER:
                    raise InputError(
                        f"{url}, line {number}: this version of ioid needs {orjson.dumps(HEADER).decode()}"
                    )
                has_header = True
                continue
            kind = Discard if isinstance(values, dict) and "discarded" in values else Answer
            record(decisions, kind.model_validate(values))
        except orjson.JSONDecodeError as error:
            raise InputError(f"{url}, line {number}: not valid JSON: {error.msg}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join([*map(str, problem["loc"]), problem["msg"].removeprefix("Value error, ")])
            raise InputError(f"{url}, line {number}: {cause}") from None
    return decisions


def read_decisions(url: storage.Location = FILE) -> Decisions:
    return parse(storage.read_bytes(url), url)
