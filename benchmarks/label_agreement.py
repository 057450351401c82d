"""How well `ioid label` agrees with people, and with the model-labelled test photos. The caption filter is off."""

import numpy as np

from benchmarks.label_data import KEEP_ALL, cells, read_counts, tally
from benchmarks.photos import DATA
from ioid import arrays
from ioid.coco.interest import read_interest
from ioid.labels.labeller import label


def main() -> None:
    folder = DATA / "coco-panoptic/annotations"
    test = read_interest(folder / "interest_val2017.json")
    truth = arrays.to_numpy(test.segments["is_ioi"])
    found, counts = label(test, folder / "captions_val2017.json", KEEP_ALL), read_counts()
    stuff = np.array([not c.isthing for c in test.categories])[found.corpus.category_rows()]
    print("| Measure | Marked | Precision | Recall | F1 |\n|---|---|---|---|---|")
    for rule, least in (("`is_ioi`", 0), ("`interest` > 0.25", 0.25)):
        ours, by_people = (arrays.to_numpy(f.segments["interest"]) > least for f in (found, counts.found))
        segments, (categories, numbers) = tally(ours, truth), counts.tallies(by_people)
        rows = {"Segments, model-labelled": segments, "Categories, people": categories, "Counts, people": numbers}
        if not least:
            rows |= {"Segments of things": segments[~stuff], "Segments of stuff": segments[stuff]}
        for name, tallied in rows.items():
            print(f"| {name} | {rule} | {cells(tallied)} |")


if __name__ == "__main__":
    main()
