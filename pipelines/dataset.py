"""What the `split` stage hands to the stages that read pixels."""

from functools import cache
from pathlib import Path

import pyarrow as pa

from ioid import storage, tables
from ioid.coco.categories import Category
from ioid.coco.examples import EXAMPLES

SPLIT = Path("outputs/split")
URL_COLUMNS = ("image_url", "mask_url")


def read_categories() -> list[Category]:
    return [Category(c["id"], c["name"], bool(c["isthing"])) for c in storage.read_json(SPLIT / "categories.json")]


def read_examples() -> pa.Table:
    """With paths made absolute, since Ray's workers have working folders of their own."""
    table, absolute = tables.read_table(SPLIT / "examples.parquet", EXAMPLES), cache(storage.absolute)
    for column in URL_COLUMNS:
        parts = [url and url.rpartition("/") for url in table[column].to_pylist()]
        urls = [part and storage.join(absolute(part[0] or "."), part[2]) for part in parts]
        table = table.set_column(table.column_names.index(column), column, pa.array(urls, pa.string()))
    return table


def locations(examples: pa.Table, work: str) -> dict[str, str]:
    """One path from each place that workers read or write, named for `compute.require_shared`."""
    columns = [name for name in URL_COLUMNS if name in examples.column_names]
    firsts = examples.group_by("source", use_threads=False).aggregate([(name, "first") for name in columns])
    found = {
        f"the first {name} of the source {row['source']}": row[f"{name}_first"]
        for row in firsts.to_pylist()
        for name in columns
        if row[f"{name}_first"]
    }
    return {"the folder to write to (ray.storage, or --out)": work, **found}
