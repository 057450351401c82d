"""Masks and labels drawn over a photo."""

import re
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from ioid.coco import masks

PALETTE = ("#e6194b", "#00b4d8", "#ffd60a", "#8f2de0", "#3cb44b", "#f58231", "#f032e6", "#4363d8", "#a6e22e", "#00c9a7")
DARK_TEXT_ON = {"#ffd60a", "#a6e22e", "#00c9a7", "#00b4d8", "#f58231", "#3cb44b"}
SIDES = (480, 1600)
"""A picture's long side is kept within these, so that labels can be read and a huge photo draws quickly."""

Box = tuple[float, float, float, float]


def short_name(name: str) -> str:
    """COCO's stuff names without their bookkeeping: "sky-other-merged" is "sky"."""
    return re.sub(r"(-other|-merged|-stuff)+$", "", name)


def draw(photo: Image.Image, rles: Sequence[masks.Rle], labels: Sequence[str], filled: Sequence[bool]) -> Image.Image:
    """A `filled` mask gets a colour. The others get a thin outline, and a label where there is room."""
    scale = min(max(max(photo.size), SIDES[0]), SIDES[1]) / max(photo.size)
    size = (max(1, round(photo.width * scale)), max(1, round(photo.height * scale)))
    picture = photo.convert("RGB").resize(size, reducing_gap=2.0)
    unit = max(size) / 640
    tags = []
    for place, index in enumerate(sorted(range(len(rles)), key=lambda index: not filled[index])):
        mask = Image.fromarray(masks.decode(rles[index])).resize(size, Image.Resampling.NEAREST).convert("L")
        if mask.getbbox() is None:
            continue
        colour = PALETTE[place % len(PALETTE)] if filled[index] else "#dddddd"
        core = mask.filter(ImageFilter.BoxBlur(2 * unit if filled[index] else 1)).point(lambda v: 255 * (v > 250))
        if filled[index]:
            picture.paste(colour, mask=mask.point(lambda v: int(v * 0.35)))
        picture.paste(colour, mask=ImageChops.subtract(mask, core))
        tags.append((labels[index], colour, _anchor(mask), filled[index]))

    canvas, font = ImageDraw.Draw(picture), ImageFont.load_default(max(11, round(13 * unit)))
    taken: list[Box] = []
    for label, colour, (x, y), required in tags:
        width, height = canvas.textlength(label, font) + 8 * unit, max(15, 19 * unit)
        left = max(0, min(x - width / 2, size[0] - width))
        tops = [max(0, min(y + (shift - 0.5) * (height + 1), size[1] - height)) for shift in (0, -1, 1, -2, 2)]
        boxes = [(left, top, left + width, top + height) for top in tops]
        free = [box for box in boxes if not any(_overlap(box, other) for other in taken)]
        if required or boxes[0] in free:
            taken.append(box := (free or boxes)[0])
            canvas.rounded_rectangle(box, 3 * unit, colour if required else "#444444")
            ink = "black" if colour in DARK_TEXT_ON else "white"
            canvas.text((left + width / 2, box[1] + height / 2), label, ink, font, "mm")
    return picture


def _anchor(mask: Image.Image) -> tuple[float, float]:
    """Where a label goes: deep inside the mask, or above one that is small enough to be hidden by it."""
    left, top, right, bottom = mask.getbbox() or (0, 0, 0, 0)
    side = max(mask.size)
    if (right - left) * (bottom - top) < (side / 7) ** 2:
        return (left + right) / 2, top - side / 55
    pixels = np.asarray(mask)
    depth = np.asarray(mask.filter(ImageFilter.GaussianBlur(side / 25))) * (pixels > 0)
    rows, columns = np.nonzero(depth == depth.max())
    return float(columns[len(rows) // 2]), float(rows[len(rows) // 2])


def _overlap(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
