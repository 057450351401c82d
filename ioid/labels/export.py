"""Interest files from the examples table, under the dataset's common category ids."""

from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ioid import storage
from ioid.coco.categories import Category
from ioid.coco.interest import VERSION, VERSION_KEY, write_in_parts

_BATCH = 2_000


def export_interest(examples: pa.Table, categories: Sequence[Category], folder: storage.Location) -> None:
    """Write the labelled images as `SPLIT/SOURCE.json`: a COCO file has one folder of photos and one kind of mask."""
    labelled = examples.select(["split", "source"]).filter(examples["labelled"])
    for part in labelled.group_by(["split", "source"]).aggregate([]).to_pylist():
        rows = examples.filter(
            pc.field("labelled") & (pc.field("split") == part["split"]) & (pc.field("source") == part["source"])
        )
        panoptic = rows["mask_url"][0].is_valid
        images = rows.select(["image_id", "file_name", "width", "height"]).rename_columns({"image_id": "id"})
        listed = [{**c._asdict(), "isthing": int(c.isthing)} for c in categories]
        head = {VERSION_KEY: VERSION, "info": part, "categories": listed, "images": images.to_pylist()}
        write_in_parts(storage.join(folder, part["split"], f"{part['source']}.json"), head, _entries(rows, panoptic))


def _entries(rows: pa.Table, panoptic: bool) -> Iterator[dict[str, Any]]:
    for batch in rows.select(["image_id", "mask_url", "segments"]).to_batches(_BATCH):
        for image in batch.to_pylist():
            for segment in image["segments"]:
                mask = segment.pop("segmentation")
                segment["iscrowd"], segment["interest"] = int(segment["iscrowd"]), round(segment["interest"], 4)
                if not panoptic:
                    segment["bbox"] = [round(value, 2) for value in segment["bbox"]]
                    yield {**segment, "image_id": image["image_id"], "segmentation": orjson.Fragment(mask)}
            if panoptic:
                name = image["mask_url"].rpartition("/")[2]
                yield {"image_id": image["image_id"], "file_name": name, "segments_info": image["segments"]}
