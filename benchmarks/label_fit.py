"""Fit the labeller's weights, and cross-validate them in five folds of images. `--write` stores them."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import ioid.labels
from benchmarks.label_data import Choices, Counts, cells, image_ids, read_choices, read_counts, tally
from ioid import arrays, storage
from ioid.labels.choice import Ranked, Weights, choose
from ioid.labels.labeller import Labelling
from ioid.labels.ranking import Pool
from ioid.labels.resolve import referred

FOLDS = 5
PENALTY = 0.5
PEOPLE = 3
"""A label from people counts as this many model-labelled ones."""


def fit(choices: list[Choices], counts: Counts, uses: Callable[[np.ndarray], np.ndarray]) -> Weights:
    """On the images whose ids `uses` accepts."""
    samples = [(_rank(c.found), np.where(uses(image_ids(c.found)), c.truth, -1)) for c in choices]
    people = _rank(counts.found)
    return _fit(
        samples + PEOPLE * [(people, np.where(uses(image_ids(counts.found)), _infer_truth(people, counts), -1))]
    )


def _rank(found: Labelling) -> Ranked:
    return Ranked(Pool(found.corpus, found.nouns, found.matches.candidates))


def _infer_truth(ranked: Ranked, counts: Counts) -> np.ndarray:
    """People's counts as labels of segments, where they tell: the first so many of a category that was judged whole.

    Their tool hid the captions that its filter dropped, so a category that is named outright and yet unmarked
    says nothing of which instances a reader would mean.
    """
    pool, row = ranked.pool, counts.row.clip(0)
    rank = arrays.group_rank(pool.layout.size, counts.row + 1)
    named = np.zeros(len(counts.interesting), bool)
    outright = pool.refers & ~pool.fallback & ~(pool.group & (ranked.counted | pool.noun_is("amount", "mass")))
    named[counts.row[pool.segment[outright & (counts.row[pool.segment] >= 0)]]] = True
    tells = np.where(counts.interesting > 0, counts.complete, ~named)[row] & (counts.row >= 0)
    return np.where(tells, rank < counts.interesting[row], -1)


def _fit(samples: list[tuple[Ranked, np.ndarray]]) -> dict[str, float]:
    """A segment is as likely to be marked as the likeliest of its doubtful links makes it."""
    matrices, owners, labels, first = [], [], [], 0
    for ranked, truth in samples:
        named, segment = dict(ranked.cues()), ranked.pool.segment
        rows = ranked.in_doubt & (truth[segment] >= 0) & ~np.isin(segment, segment[ranked.certain])
        matrices.append(np.stack(list(named.values()), 1)[rows].astype(float))
        owners.append(first + segment[rows])
        labels.append(truth[segment[rows]])
        first += len(truth)
    cues, owner, signs = np.concatenate(matrices), np.concatenate(owners), 2 * np.concatenate(labels) - 1

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        best = arrays.group_rank(cues @ weights, owner) == 0
        signed = cues[best] * signs[best, None]
        value, gradient = np.logaddexp(0, -signed @ weights).sum(), -expit(-signed @ weights) @ signed
        return value + PENALTY * weights @ weights / 2, gradient + PENALTY * weights

    start = np.random.default_rng(0).normal(0, 0.01, len(named))  # so that no two links tie
    return dict(zip(named, minimize(loss, start, jac=True).x.round(2).tolist(), strict=True))


def marks(found: Labelling, weights: Weights) -> np.ndarray:
    candidates = found.matches.candidates
    _, segments = referred(found.nouns, candidates, choose(found.corpus, found.nouns, candidates, weights))
    return np.bincount(segments, minlength=len(found.corpus.segments)) > 0


def cross_validate(choices: list[Choices], counts: Counts) -> list[np.ndarray]:
    """Each segment's label from weights that were fitted without its image, for `choices` and then `counts`."""
    samples = [*(c.found for c in choices), counts.found]
    marked = [np.zeros(len(found.corpus.segments), bool) for found in samples]
    for fold in range(FOLDS):
        weights = fit(choices, counts, lambda ids, fold=fold: ids % FOLDS != fold)  # type: ignore[misc]
        for found, is_ioi in zip(samples, marked, strict=True):
            is_ioi |= marks(found, weights) & (image_ids(found) % FOLDS == fold)
    return marked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true", help="replace ioid/labels/weights.json")
    write = parser.parse_known_args()[0].write
    choices, counts = read_choices(), read_counts()
    *marked, by_people = cross_validate(choices, counts)
    print("| Cross-validated | Precision | Recall | F1 |\n|---|---|---|---|")
    for sample, is_ioi in zip(choices, marked, strict=True):
        print(
            f"| Segments of {sample.name}, model-labelled | {cells(tally(is_ioi, sample.truth)[sample.truth >= 0])} |"
        )
    for name, tallied in zip(("Categories", "Counts"), counts.tallies(by_people), strict=True):
        print(f"| {name}, against people | {cells(tallied)} |")
    if write:
        weights = fit(choices, counts, lambda ids: np.ones(len(ids), bool))
        storage.write_json(Path(ioid.labels.__file__).with_name("weights.json"), weights, indent=True)


if __name__ == "__main__":
    main()
