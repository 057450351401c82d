"""Three images with the same four segments, and links written out by hand."""

from ioid.coco.categories import Category
from ioid.review.decisions import Span

WIDTH, HEIGHT = 400, 300
CATEGORIES = [Category(1, "person", True), Category(2, "dog", True), Category(3, "<b>ball</b>", True)]
HUGE = 2**60 + 1  # not a JavaScript number
LEFT, RIGHT, DOG, SPECK = 11, HUGE, 13, 14
SEGMENT_BOXES = {LEFT: (1, 20, 20, 100, 200), RIGHT: (1, 280, 40, 80, 160), DOG: (2, 150, 200, 90, 60)}
SEGMENT_BOXES[SPECK] = (3, 200, 50, 3, 3)

WALKING, STANDING, RESTING = "A man walks a dog", "The man stands", "A dog rests"
MARKUP = '🐕 <img src=x onerror="document.title=1"> dog & <script>x</script>'
CAPTION_TEXTS = {7: [RESTING, RESTING], 8: [WALKING, STANDING], HUGE: [MARKUP]}


def span(caption, word):
    return Span(caption, caption.index(word), caption.index(word) + len(word))


def link(image_id, caption, word, candidates, confidence):
    return {
        "source": "tiny",
        "image_id": image_id,
        **span(caption, word)._asdict(),
        "noun": word,
        "candidates": candidates,
        "chosen": candidates[:1],
        "rule": "one",
        "confidence": confidence,
        "origin": "rule",
        "used": True,
    }


LINK_ROWS = [
    *[link(7, RESTING, "dog", [DOG], 1.0)] * 2,
    link(8, WALKING, "man", [LEFT, RIGHT], 0.25),
    link(8, WALKING, "dog", [DOG], 0.875),
    link(8, STANDING, "man", [LEFT, RIGHT], 0.5),
    link(HUGE, MARKUP, "dog", [DOG], 0.75),
]
