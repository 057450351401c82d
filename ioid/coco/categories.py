"""Categories, and the 133 of COCO's panoptic task (Lin et al. 2014; Kirillov et al. 2019)."""

import unicodedata
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple


class Category(NamedTuple):
    """`id` is the dataset's own, sparse id. Models number categories by their place in a list: things, then stuff."""

    id: int
    name: str
    isthing: bool


_THINGS = {
    1: "person", 2: "bicycle", 3: "car", 4: "motorcycle", 5: "airplane", 6: "bus", 7: "train", 8: "truck", 9: "boat",
    10: "traffic light", 11: "fire hydrant", 13: "stop sign", 14: "parking meter", 15: "bench", 16: "bird", 17: "cat",
    18: "dog", 19: "horse", 20: "sheep", 21: "cow", 22: "elephant", 23: "bear", 24: "zebra", 25: "giraffe",
    27: "backpack", 28: "umbrella", 31: "handbag", 32: "tie", 33: "suitcase", 34: "frisbee", 35: "skis",
    36: "snowboard", 37: "sports ball", 38: "kite", 39: "baseball bat", 40: "baseball glove", 41: "skateboard",
    42: "surfboard", 43: "tennis racket", 44: "bottle", 46: "wine glass", 47: "cup", 48: "fork", 49: "knife",
    50: "spoon", 51: "bowl", 52: "banana", 53: "apple", 54: "sandwich", 55: "orange", 56: "broccoli", 57: "carrot",
    58: "hot dog", 59: "pizza", 60: "donut", 61: "cake", 62: "chair", 63: "couch", 64: "potted plant", 65: "bed",
    67: "dining table", 70: "toilet", 72: "tv", 73: "laptop", 74: "mouse", 75: "remote", 76: "keyboard",
    77: "cell phone", 78: "microwave", 79: "oven", 80: "toaster", 81: "sink", 82: "refrigerator", 84: "book",
    85: "clock", 86: "vase", 87: "scissors", 88: "teddy bear", 89: "hair drier", 90: "toothbrush",
}  # fmt: skip

_STUFF = {
    92: "banner", 93: "blanket", 95: "bridge", 100: "cardboard", 107: "counter", 109: "curtain", 112: "door-stuff",
    118: "floor-wood", 119: "flower", 122: "fruit", 125: "gravel", 128: "house", 130: "light", 133: "mirror-stuff",
    138: "net", 141: "pillow", 144: "platform", 145: "playingfield", 147: "railroad", 148: "river", 149: "road",
    151: "roof", 154: "sand", 155: "sea", 156: "shelf", 159: "snow", 161: "stairs", 166: "tent", 168: "towel",
    171: "wall-brick", 175: "wall-stone", 176: "wall-tile", 177: "wall-wood", 178: "water-other", 180: "window-blind",
    181: "window-other", 184: "tree-merged", 185: "fence-merged", 186: "ceiling-merged", 187: "sky-other-merged",
    188: "cabinet-merged", 189: "table-merged", 190: "floor-other-merged", 191: "pavement-merged",
    192: "mountain-merged", 193: "grass-merged", 194: "dirt-merged", 195: "paper-merged", 196: "food-other-merged",
    197: "building-other-merged", 198: "rock-merged", 199: "wall-other-merged", 200: "rug-merged",
}  # fmt: skip

COCO_CATEGORIES = (
    *(Category(id, name, True) for id, name in _THINGS.items()),
    *(Category(id, name, False) for id, name in _STUFF.items()),
)


def plain_name(name: str) -> str:
    """A category's name as it is compared: `Traffic_Light` and `traffic-light` are both `traffic light`."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").replace("-", " ").split())


def merge(declared: Sequence[Sequence[Category]]) -> tuple[list[Category], list[dict[int, int]]]:
    """One list for several files' categories, things first, and each file's ids translated to that list's.

    Names decide what a category is, never ids. A file with COCO's 80 things under COCO's ids brings in all 133.
    Any other category keeps its id, unless an earlier one has taken it.
    """
    things = {(id, plain_name(name)) for id, name in _THINGS.items()}
    is_coco = any(things <= {(c.id, plain_name(c.name)) for c in categories} for categories in declared)
    merged = {plain_name(c.name): c for c in COCO_CATEGORIES} if is_coco else {}
    taken = {c.id for c in merged.values()}
    spare = count(max(taken.union(c.id for categories in declared for c in categories), default=0) + 1)
    for categories in declared:
        for category in categories:
            if (name := plain_name(category.name)) not in merged:
                merged[name] = category._replace(id=next(spare)) if category.id in taken else category
                taken.add(merged[name].id)
    translations = [{c.id: merged[plain_name(c.name)].id for c in categories} for categories in declared]
    return sorted(merged.values(), key=lambda c: (not c.isthing, c.id)), translations
