"""What a method selected in each test image, set against the truth. Every figure of the report is counted from this."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ioid import scenes, storage, tables
from ioid.coco import masks
from ioid.coco.categories import Category
from ioid.evaluation.assessment import Assessment
from ioid.evaluation.matching import Segments, assign_selected, overlaps
from ioid.evaluation.metrics import Counts, scores
from ioid.evaluation.outcomes import sweep
from ioid.samples import Row

_ITEM = [("category_id", pa.int32()), ("share", pa.float32())]  # its share of the image's pixels
SELECTED = pa.struct([*_ITEM, ("counts", pa.string()), ("correct", pa.bool_())])
WANTED = pa.struct([*_ITEM, ("extracted", pa.bool_()), ("found", pa.bool_())])
VERDICTS = tables.declare("verdicts", 1, [("selected", pa.list_(SELECTED)), ("wanted", pa.list_(WANTED))])
"""A row for each labelled test image, in the order of the examples table."""


@dataclass(frozen=True)
class Method:
    verdicts: Sequence[Row]
    """Empty if the dataset gave the method nothing to learn from."""
    tuning: dict[str, Any]
    """What was chosen on validation, and the scores there."""

    @classmethod
    def of(cls, validation: Assessment, test: Assessment, examples: Sequence[Row]) -> "Method":
        """A tuned selector. `examples` give the width and height of each test image."""
        verdicts = [
            judge_scene(row, example, interest >= test.threshold, test.categories)
            for row, example, interest in zip(test.rows, examples, test.interest, strict=True)
        ]
        chosen = {"threshold": validation.threshold, "f": scores(validation.counts)["f"]}
        return cls(verdicts, chosen | {"sweep": sweep(validation.outcomes, validation.interest)})

    @classmethod
    def read(cls, folder: storage.Location) -> "Method":
        verdicts = tables.read_table(storage.join(folder, "verdicts.parquet"), VERDICTS).to_pylist()
        return cls(verdicts, storage.read_json(storage.join(folder, "tuning.json")))

    @staticmethod
    def exists(folder: storage.Location) -> bool:
        """Whether `write` has finished there."""
        return storage.exists(storage.join(folder, "tuning.json"))

    def write(self, folder: storage.Location) -> None:
        table = pa.Table.from_pylist(list(self.verdicts), VERDICTS)
        tables.write_table(storage.join(folder, "verdicts.parquet"), table, VERDICTS)
        storage.write_json(storage.join(folder, "tuning.json"), self.tuning)

    def summary(self) -> dict[str, Any]:
        chosen = {name: value for name, value in self.tuning.items() if not isinstance(value, list)}
        return {"test": scores(self.counts), "validation": chosen} if self.verdicts else {}

    @cached_property
    def counts(self) -> list[Counts]:
        return self.counts_of(lambda item: True)

    def counts_of(self, belongs: Callable[[Row], bool]) -> list[Counts]:
        """Of a group of instances. A correct selection is in the group of the true instance that it matches."""
        counts = []
        for verdict in self.verdicts:
            wanted = [item for item in verdict["wanted"] if belongs(item)]
            found, extracted = (sum(item[name] for item in wanted) for name in ("found", "extracted"))
            false = sum(belongs(item) for item in verdict["selected"] if not item["correct"])
            counts.append(Counts(found + false, found, len(wanted), extracted))
        return counts


def judge_scene(row: Row, example: Row, selected: Sequence[bool] | np.ndarray, categories: Sequence[Category]) -> Row:
    """The verdict on a selection among the instances of a row of the scenes table."""
    size = [example["height"], example["width"]]
    found = Segments(
        [{"size": size, "counts": instance["counts"]} for instance in row["instances"]],
        [instance["category_id"] for instance in row["instances"]],
    )
    scored, outcome = scenes.scored_categories(row, categories, ()), scenes.outcome(row, categories)
    wanted = [(item["category_id"], item["area"]) for item in row["wanted"] if item["category_id"] in scored]
    keep = np.asarray(selected, bool) & outcome.judged
    matches = [int(keep[:match].sum()) if match >= 0 and keep[match] else -1 for match in outcome.matches]
    return _verdict(example, found.where(keep), wanted, matches, outcome.matches >= 0)


def judge_segments(example: Row, found: Segments, selected: np.ndarray) -> Row:
    """The verdict on a selection among any segments, which may overlap."""
    truth = scenes.true_segments(example).where([bool(segment["is_ioi"]) for segment in example["segments"]])
    wanted = [(category_id, masks.area(rle)) for rle, category_id in zip(*truth, strict=True)]
    matches, extracted = assign_selected(overlaps(found, truth), selected)
    return _verdict(example, found.where(selected), wanted, matches.tolist(), extracted)


def _verdict(
    example: Row, selected: Segments, wanted: Sequence[tuple[int, int]], matches: list[int], extracted: np.ndarray
) -> Row:
    """Each of `wanted` is a category and an area, and `matches` has its place in `selected`, or -1."""
    pixels = example["height"] * example["width"]
    return {
        "selected": [
            {"category_id": id, "share": masks.area(rle) / pixels, "counts": rle["counts"], "correct": place in matches}
            for place, (rle, id) in enumerate(zip(*selected, strict=True))
        ],
        "wanted": [
            {"category_id": id, "share": area / pixels, "extracted": seen, "found": match >= 0}
            for (id, area), match, seen in zip(wanted, matches, extracted.tolist(), strict=True)
        ],
    }
