"""A photo with its true instances of interest, to set beside what a model found."""

from collections.abc import Sequence

from PIL import Image

from ioid import drawing, samples, scenes
from ioid.coco import masks
from ioid.coco.categories import Category
from ioid.samples import Row

GAP = 8


def draw_truth(example: Row, categories: Sequence[Category]) -> Image.Image:
    names = {category.id: drawing.short_name(category.name) for category in categories}
    truth = scenes.true_segments(example).where([bool(segment["is_ioi"]) for segment in example["segments"]])
    drawn = sorted(zip(*truth, strict=True), key=lambda pair: -masks.area(pair[0]))
    rles, labels = [rle for rle, _ in drawn], [names[id] for _, id in drawn]
    return drawing.draw(samples.read_photo(example), rles, labels, [True] * len(drawn))


def side_by_side(pictures: Sequence[Image.Image]) -> Image.Image:
    width, height = pictures[0].size
    sheet = Image.new("RGB", (len(pictures) * (width + GAP) - GAP, height), "white")
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (index * (width + GAP), 0))
    return sheet
