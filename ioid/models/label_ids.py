"""From a pretrained model's label ids to a dataset's classes."""

import re
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from ioid.coco.categories import COCO_CATEGORIES, Category
from ioid.errors import InputError

# Checkpoints often carry the PASCAL VOC spellings of COCO's classes.
SPELLINGS = {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tvmonitor": "tv",
}


def label_matrix(id2label: Mapping[int, str], categories: Sequence[Category], model: str) -> Tensor:
    """(labels, classes) of 0 and 1, matched by name. A product with it turns label scores into class scores."""
    names = [id2label[label] for label in range(len(id2label))]
    if len(names) == len(COCO_CATEGORIES) and all(re.fullmatch(r"LABEL_\d+", name) for name in names):
        names = [category.name for category in COCO_CATEGORIES]
    matrix = torch.tensor([[_plain(name) == _plain(c.name) for c in categories] for name in names]).float()
    if unknown := [c.name for c, known in zip(categories, matrix.any(0), strict=True) if c.isthing and not known]:
        raise InputError(
            f"{model} is frozen, and cannot detect the dataset's categories {unknown[:5]}; use the rcnn extractor"
        )
    return matrix


def _plain(name: str) -> str:
    return SPELLINGS.get(name.lower(), name.lower())
