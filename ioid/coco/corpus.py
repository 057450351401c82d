"""Images, segments and captions as three flat tables: what labelling works on. `image` is a row of the first."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid import arrays, storage, tables
from ioid.coco import categories
from ioid.coco.annotations import Annotations
from ioid.coco.categories import Category

IMAGES = tables.declare(
    "images",
    1,
    [
        ("source", pa.string()),
        ("image_id", pa.int64()),
        ("file_name", pa.string()),
        ("image_url", pa.string()),
        ("mask_url", pa.string()),
        ("width", pa.int32()),
        ("height", pa.int32()),
        ("has_stuff", pa.bool_()),  # False where the source annotates things only, so that its stuff is unknown.
    ],
)
SEGMENTS = tables.declare(
    "segments",
    1,
    [
        ("image", pa.int32()),
        ("id", pa.int64()),
        ("category_id", pa.int32()),
        ("iscrowd", pa.bool_()),
        *((name, pa.float64()) for name in ("x", "y", "width", "height", "area")),
        ("given", pa.bool_()),  # a label that came with the source; null where the captions are to decide
        ("segmentation", pa.large_string()),
    ],
)
CAPTIONS = tables.declare("captions", 1, [("image", pa.int32()), ("text", pa.string())])
CATEGORIES = tables.declare("categories", 1, [("id", pa.int32()), ("name", pa.string()), ("isthing", pa.bool_())])


@dataclass(frozen=True)
class Corpus:
    images: pa.Table
    segments: pa.Table
    captions: pa.Table
    categories: list[Category]

    @classmethod
    def of(cls, annotations: Annotations, captions: pa.Table | None, source: str = "") -> "Corpus":
        """One file's content, under its own category ids. Segments keep their order."""
        images = annotations.images.append_column("source", pa.repeat(source, len(annotations.images)))
        stuff = pa.array([category.id for category in annotations.categories if not category.isthing], pa.int32())
        has_stuff = annotations.panoptic or (arrays.positions(annotations.segments["category_id"], stuff) >= 0).any()
        images = images.append_column("has_stuff", pa.repeat(bool(has_stuff), len(images)))
        return cls(
            _conform(images, IMAGES),
            _conform(annotations.segments, SEGMENTS),
            CAPTIONS.empty_table() if captions is None else _conform(captions, CAPTIONS),
            annotations.categories,
        )

    def select(self, kept: np.ndarray) -> "Corpus":
        """The images where `kept` is true, with their segments and captions."""
        rows = kept.cumsum(dtype=np.int32) - 1

        def follow(table: pa.Table) -> pa.Table:
            owners = arrays.to_numpy(table["image"])
            return replace(table, image=rows[owners]).filter(kept[owners])

        return Corpus(self.images.filter(kept), follow(self.segments), follow(self.captions), self.categories)

    def category_rows(self) -> np.ndarray:
        """Each segment's place in `categories`."""
        return arrays.positions(self.segments["category_id"], pa.array([c.id for c in self.categories], pa.int32()))

    def save(self, folder: storage.Location) -> None:
        listed = pa.Table.from_pylist([category._asdict() for category in self.categories], CATEGORIES)
        tables.write_table(storage.join(folder, "images.parquet"), self.images, IMAGES)
        tables.write_table(storage.join(folder, "segments.parquet"), self.segments, SEGMENTS)
        tables.write_table(storage.join(folder, "captions.parquet"), self.captions, CAPTIONS)
        tables.write_table(storage.join(folder, "categories.parquet"), listed, CATEGORIES)


def load_corpus(folders: Mapping[str, storage.Location], *, masks: bool = False) -> Corpus:
    """The saved corpora of several sources as one, under common category ids. Without `masks`, segmentation is null."""

    def read(source: str, name: str, schema: pa.Schema) -> pa.Table:
        columns = [column for column in schema.names if masks or column != "segmentation"]
        return _conform(tables.read_table(storage.join(folders[source], f"{name}.parquet"), schema, columns), schema)

    # In order of name, since DVC does not notice when the keys of a mapping change places.
    sources = sorted(folders)
    declared = [[Category(**row) for row in read(source, "categories", CATEGORIES).to_pylist()] for source in sources]
    merged, translations = categories.merge(declared)
    images, segments, captions, first = [], [], [], 0
    for source, translation in zip(sources, translations, strict=True):
        images.append(read(source, "images", IMAGES))
        found, written = read(source, "segments", SEGMENTS), read(source, "captions", CAPTIONS)
        places = arrays.positions(found["category_id"], pa.array(list(translation), pa.int32()))
        ids = np.array(list(translation.values()), np.int32)[places]
        segments.append(replace(found, image=pc.add(found["image"], first), category_id=ids))
        captions.append(replace(written, image=pc.add(written["image"], first)))
        first += len(images[-1])
    return Corpus(pa.concat_tables(images), pa.concat_tables(segments), pa.concat_tables(captions), merged)


def replace(table: pa.Table, **columns: arrays.Column | np.ndarray | list) -> pa.Table:
    """`table` with other values, of the same types, in some columns."""
    for name, values in columns.items():
        field = table.schema.field(name)
        column = values if isinstance(values, arrays.Column) else pa.array(values)
        table = table.set_column(table.schema.get_field_index(name), field, column.cast(field.type))
    return table


def _conform(table: pa.Table, schema: pa.Schema) -> pa.Table:
    columns = [table[f.name] if f.name in table.column_names else pa.nulls(len(table), f.type) for f in schema]
    return pa.table(columns, schema.names).cast(schema)
