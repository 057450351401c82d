"""`python -m pipelines.starter` makes the model of a finished `sample` run the one that ships in the package."""

import sys

import orjson

from ioid import storage
from ioid.saved import STARTER, SavedModel
from pipelines import dataset
from pipelines.params import load_params


def main() -> None:
    if load_params().profile != "sample":
        sys.exit("error: the starter model comes from `make repro PROFILE=sample`")
    SavedModel.read("outputs/train_selection/model").write(STARTER)
    groups = dataset.read_examples().sort_by("image_id").group_by(["split", "source"], use_threads=False)
    seen: dict[str, dict[str, list[int]]] = {}
    for row in groups.aggregate([("image_id", "list")]).to_pylist():
        seen.setdefault(row["split"], {})[row["source"]] = row["image_id_list"]
    storage.write_bytes(STARTER / "image_ids.json", orjson.dumps(seen, option=orjson.OPT_SORT_KEYS) + b"\n")


if __name__ == "__main__":
    main()
