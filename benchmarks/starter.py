"""The starter model's scores on the test photos, through `ioid predict` and `ioid evaluate`."""

import subprocess
import tempfile

from benchmarks.photos import DATA, IOID


def main() -> None:
    root = DATA / "coco-panoptic"
    truth = ["--truth", f"{root}/annotations/interest_val2017.json", "--masks", f"{root}/annotations/panoptic_val2017"]
    with tempfile.TemporaryDirectory() as out:
        subprocess.run([IOID, "predict", root / "val2017", "--out", out, "--all"], check=True)
        subprocess.run([IOID, "evaluate", *truth, "--pred", f"{out}/predictions.json"], check=True)


if __name__ == "__main__":
    main()
