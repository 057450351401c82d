"""What a viewer would say of a drawn scene: its large or central things, and the stuff that fills it."""

from collections import Counter
from typing import Any

import numpy as np

from ioid.demo.scenes import GRASS, HEIGHT, SAND, SKY, THINGS, TREES, WIDTH

_WORDS = {
    "car": ("car", "red car", "little red car", "sedan"),
    "umbrella": ("umbrella", "orange umbrella", "parasol", "striped umbrella"),
    "suitcase": ("suitcase", "blue suitcase", "dark blue suitcase"),
    "sports ball": ("ball", "soccer ball", "black and white ball"),
    "kite": ("kite", "purple kite", "bright kite"),
    SKY: ("under a blue sky", "against the sky", "beneath a clear sky"),
    TREES: ("near some trees", "in front of a forest"),
    GRASS: ("on the grass", "on a green lawn", "in a grassy field"),
    SAND: ("on the sand", "on a sandy beach", "at the beach"),
}
_APPEAL = {"car": 1.1, "kite": 1.1, "sports ball": 1.0, "umbrella": 1.0, "suitcase": 0.9}
_NUMBERS = {2: "two", 3: "three", 4: "four", 5: "five", 6: "six"}
_OPENINGS = ("", "", "", "there is ", "a picture of ", "a drawing of ", "a view of ")
_JOINS = (" and ", " and ", " next to ", " near ", " with ", " not far from ")


def noticed(names: list[str], segments: list[dict[str, Any]]) -> list[str]:
    """The category of each segment that gets mentioned, by its size, its place and its kind."""
    scores = [_prominence(name, segment) for name, segment in zip(names, segments, strict=True)]
    bar = min(1.0, max(score for name, score in zip(names, scores, strict=True) if name in THINGS))
    return [name for name, score in zip(names, scores, strict=True) if score >= (bar if name in THINGS else 1)]


def _prominence(name: str, segment: dict[str, Any]) -> float:
    if name not in THINGS:
        return segment["area"] / (WIDTH * HEIGHT) / (0.42 if name == SKY else 0.27)
    x, y, width, height = segment["bbox"]
    off_centre = np.hypot((x + width / 2) / WIDTH - 0.5, (y + height / 2) / HEIGHT - 0.5)
    return float(_APPEAL[name] * max(width, height) / 28 * (1.1 - 0.4 * off_centre))


def write_captions(rng: np.random.Generator, mentioned: list[str]) -> list[str]:
    """Five captions. The first names everything in `mentioned`; the others leave things out, as people do."""

    def pick(options: tuple[str, ...]) -> str:
        return options[rng.integers(len(options))]

    def phrase(name: str, count: int) -> str:
        word = pick(_WORDS[name])
        return f"{_NUMBERS[count]} {word}s" if count > 1 else f"{'an' if word[0] in 'aeiou' else 'a'} {word}"

    things = list(Counter(name for name in mentioned if name in THINGS).items())
    captions = []
    for number in range(5):
        order = rng.permutation(len(things))
        named = [things[i] for place, i in enumerate(order) if not (number and place) or rng.random() < 0.8]
        places = [pick(_WORDS[n]) for n in mentioned[::-1] if n not in THINGS and (not number or rng.random() < 0.6)]
        opening = pick(_OPENINGS).replace("there is", "there are" if named[0][1] > 1 else "there is")
        text = " ".join([opening + pick(_JOINS).join(phrase(*thing) for thing in named), *places])
        captions.append(text.capitalize() + "." if rng.random() < 0.8 else text)
    return captions
