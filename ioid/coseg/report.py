"""What is made of a group's results: one box a photo, and scores against the truth."""

from collections.abc import Mapping, Sequence
from typing import Any

from ioid.coseg import metrics
from ioid.coseg.groups import Member
from ioid.errors import InputError
from ioid.results import Failure, Instances

TITLES = {"ap25": "mAP at 0.25", "ap50": "mAP at 0.5", "corloc": "CorLoc"}


def boxes(results: Sequence[Instances | Failure]) -> list[dict[str, Any]]:
    """Co-localisation: the box of each photo's best instance, as a COCO results list."""
    best = [entry for result in results if isinstance(result, Instances) for entry in result[:1].to_coco()]
    return [{key: value for key, value in entry.items() if key != "segmentation"} for entry in best]


def score(members: Sequence[Member], results: Sequence[Instances | Failure]) -> dict[str, float]:
    """The instances of an unreadable photo count as missed."""
    found: list[metrics.Scored] = []
    for member, result in zip(members, results, strict=True):
        if isinstance(result, Failure):
            found.append([])
            continue
        for rle in (*member.truth.instances, *member.truth.crowds):
            if (size := tuple(rle["size"][::-1])) != result.size:
                raise InputError(f"{result.file_name}: the photo has size {result.size}, but its true masks {size}")
        found.append(list(zip(result.rles, result.scores.tolist(), strict=True)))
    return metrics.score_group([member.truth for member in members], found)


def summary(scores: Mapping[str, float]) -> str:
    return ", ".join(f"{title} {scores[name]:.1f}" for name, title in TITLES.items())
