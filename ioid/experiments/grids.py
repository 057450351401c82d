"""A table as text, ready for HTML or Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ioid.evaluation import metrics
from ioid.evaluation.metrics import Counts

NOTHING = "\N{EN DASH}"


class Cell(NamedTuple):
    text: str
    interval: str = ""
    strong: bool = False


@dataclass(frozen=True)
class Grid:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    published: int = 0
    """This many of the last columns are the paper's figures."""

    def markdown(self) -> str:
        own = len(self.header) - self.published
        header = [*self.header[:own], *(f"Paper's {title} (other data)" for title in self.header[own:])]
        rows = [header, ["---"] * len(header), *([_markdown(cell) for cell in row] for row in self.rows)]
        lines = ("| " + " | ".join(text.replace("|", "\\|").replace("*", "\\*") for text in row) + " |" for row in rows)
        return f"## {self.title}\n\n{self.note}\n\n" + "\n".join(lines) + "\n"


def score_cells(counts: Sequence[Counts], names: Iterable[str]) -> list[Cell]:
    scores, intervals = metrics.scores(counts), metrics.intervals(counts)
    return [Cell(f"{scores[name]:.1f}", "{:.1f} to {:.1f}".format(*intervals[name]), name == "f") for name in names]


def difference_cell(first: Sequence[Counts], second: Sequence[Counts]) -> Cell:
    """It is strong if its interval leaves out zero."""
    gap, low, high = metrics.difference(first, second)
    return Cell(f"{gap:+.1f}", f"{low:+.1f} to {high:+.1f}", low > 0 or high < 0)


def published_cells(figures: Mapping[str, float], names: Iterable[str]) -> list[Cell]:
    return [Cell(f"{figures[name]:.2f}" if figures else NOTHING) for name in names]


def _markdown(cell: Cell) -> str:
    return f"{cell.text} ({cell.interval})" if cell.interval else cell.text
