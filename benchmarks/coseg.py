"""Co-segmentation on the groups of `$IOID_DATA/coseg`: `python -m benchmarks.coseg [--development] [METHOD...]`."""

import argparse
import time
from collections import defaultdict

from benchmarks.photos import DATA
from ioid import runtime, storage
from ioid.coco import masks
from ioid.coseg import groups, metrics, report
from ioid.coseg.api import Cosegmenter
from ioid.coseg.settings import METHODS, Training
from ioid.sources import Photo

UNTRAINED = "deepco3-untrained"
DEVELOPMENT = {
    "banana", "bicycle", "bird", "boat", "bus", "car", "cat", "cow", "dog", "laptop", "motorcycle", "person", "pizza",
    "sheep", "suitcase", "toilet", "truck",
}  # fmt: skip


def development_groups(test: groups.Groups) -> groups.Groups:
    """What the settings were chosen on: for each category, the ten photos of `coco-things` that it most dominates."""
    file = storage.read_json(DATA / "coco-things/instances.json")
    tested = {member.photo.image_id for members in test.values() for member in members}
    by_image = defaultdict(list)
    for entry in file["annotations"]:
        by_image[entry["image_id"]].append(entry)
    built = {}
    for category in (category for category in file["categories"] if category["name"] in DEVELOPMENT):
        ranked = []
        for image in (image for image in file["images"] if image["id"] not in tested):
            own = [entry for entry in by_image[image["id"]] if entry["category_id"] == category["id"]]
            area, things = (sum(entry["area"] for entry in entries) for entries in (own, by_image[image["id"]]))
            few = category["name"] != "person" or 2 <= len(own) <= 5
            if few and area > max(0.03 * image["width"] * image["height"], 0.25 * things):
                rles = [
                    [masks.to_rle(e["segmentation"], image["height"], image["width"]) for e in own if e["iscrowd"] == c]
                    for c in (0, 1)
                ]
                photo = Photo(str(DATA / "coco-things/images" / image["file_name"]), image["file_name"], image["id"])
                ranked.append((area / things, groups.Member(photo, metrics.Truth(*rles))))
        built[category["name"]] = [member for _, member in sorted(ranked, key=lambda pair: -pair[0])[:10]]
    return built


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=[*METHODS, UNTRAINED], metavar="METHOD")
    parser.add_argument("--development", action="store_true", help="use the groups that the settings were chosen on")
    args = parser.parse_known_args()[0]
    runtime.reuse_memory()
    chosen = groups.build("folders", DATA / "coseg")
    chosen = development_groups(chosen) if args.development else chosen
    columns = ["Method", *report.TITLES.values(), "CPU seconds a photo", *(f"{name} at 0.5" for name in chosen)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for method in args.methods:
        cosegmenter = Cosegmenter("deepco3", Training(epochs=0)) if method == UNTRAINED else Cosegmenter(method)
        start = time.process_time()
        scores = {
            name: report.score(group, cosegmenter.run([m.photo for m in group])) for name, group in chosen.items()
        }
        seconds = (time.process_time() - start) / sum(map(len, chosen.values()))
        means = [f"{value:.1f}" for value in metrics.mean_scores(scores).values()]
        cells = [method, *means, f"{seconds:.2f}", *(f"{group['ap50']:.1f}" for group in scores.values())]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
