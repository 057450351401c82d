"""Where the experiments read and write."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from ioid import tables
from ioid.coco.categories import Category
from ioid.samples import Row
from ioid.scenes import SCENES

EXTRACTED = Path("outputs/extract_instances")
VARIANTS = Path("outputs/prepare_variants")
METHODS = Path("outputs/methods")
"""Holds a `Method` under `GROUP/NAME`. Several stages write here, and the report depends on it as a whole."""

MAPS = tables.declare("maps", 1, [("saliency", pa.large_binary()), ("attention", pa.large_binary())])
"""A row for each row of the examples table. So has the scenes table, in the same order."""


def read_scenes() -> pa.Table:
    return tables.read_table(EXTRACTED / "scenes.parquet", SCENES)


def labelled_rows(table: pa.Table, split: str) -> list[Row]:
    return table.filter((pc.field("split") == split) & pc.field("labelled")).to_pylist()


def kind_ids(categories: list[Category], *, things: bool) -> set[int]:
    return {category.id for category in categories if category.isthing == things}
