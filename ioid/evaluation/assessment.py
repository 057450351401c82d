"""A selection scored on one split of the scenes table: figures, errors, calibration and pictures."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from ioid import samples, scenes
from ioid.coco.categories import Category
from ioid.evaluation import metrics, outcomes
from ioid.results import Instances
from ioid.samples import Row

BINS = 10


@dataclass(frozen=True)
class Assessment:
    rows: Sequence[Row]
    interest: Sequence[np.ndarray]
    threshold: float
    categories: Sequence[Category]
    stuff_only: Collection[str] = ()

    @cached_property
    def outcomes(self) -> list[outcomes.Outcome]:
        return [scenes.outcome(row, self.categories, self.stuff_only) for row in self.rows]

    @cached_property
    def counts(self) -> list[metrics.Counts]:
        return outcomes.count_at(self.outcomes, self.interest, self.threshold)

    def summary(self) -> dict[str, Any]:
        low, high = metrics.intervals(self.counts)["f"]
        bins = self.reliability()
        gaps = sum(row["instances"] * abs(row["predicted"] - row["observed"]) for row in bins)
        return {
            **metrics.scores(self.counts),
            "f_low": low,
            "f_high": high,
            "f_keeping_all": metrics.scores(outcomes.count_at(self.outcomes, self.interest, -1))["f"],
            "calibration_error": 100 * gaps / max(1, sum(row["instances"] for row in bins)),
            "images": len(self.rows),
        }

    def errors(self) -> dict[str, int]:
        total: Counter[str] = Counter()
        for row, outcome, interest in zip(self.rows, self.outcomes, self.interest, strict=True):
            scored = scenes.scored_categories(row, self.categories, self.stuff_only)
            wanted = [item for item in row["wanted"] if item["category_id"] in scored]
            correct = scenes.read_scene(row["scene"])[1].correct.numpy() == 1
            total.update(outcomes.breakdown(wanted, outcome.judged & (interest >= self.threshold), correct))
        return {fate: total[fate] for fate in outcomes.FATES}

    def reliability(self) -> list[dict[str, float]]:
        """Mean score against the share of hits, in bins of the score."""
        judged = np.concatenate([outcome.judged for outcome in self.outcomes])
        values = np.concatenate(self.interest)[judged]
        hits = np.concatenate([outcome.hits for outcome in self.outcomes])[judged]
        bins = np.minimum(values * BINS, BINS - 1).astype(int)
        members = [bins == number for number in np.unique(bins)]
        return [
            {"predicted": float(values[m].mean()), "observed": float(hits[m].mean()), "instances": int(m.sum())}
            for m in members
        ]

    def instances(self, index: int, example: Row) -> Instances:
        """What the model gives for row `index`, whose row of the examples table is `example`."""
        kinds, found = {category.id: category for category in self.categories}, self.rows[index]["instances"]
        unranked = Instances(
            example["image_id"],
            example["file_name"],
            (example["width"], example["height"]),
            partial(samples.read_photo, example),
            [{"size": [example["height"], example["width"]], "counts": instance["counts"]} for instance in found],
            [kinds[instance["category_id"]] for instance in found],
            np.array([instance["score"] for instance in found]),
            self.interest[index],
            self.threshold,
        )
        return unranked[np.argsort(-self.interest[index], kind="stable")]
