"""Drawing a scene: a sky, a band of trees, a ground, and a few things on them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

WIDTH, HEIGHT = 128, 96
SMALLEST, LARGEST = 18, 42
_SCALE = 3  # Things are drawn this much larger, then reduced, for smooth edges.

SKY, TREES, GRASS, SAND = "sky-other-merged", "tree-merged", "grass-merged", "sand"
_STUFF_COLOURS = {SKY: (165, 205, 240), TREES: (25, 80, 45), GRASS: (105, 175, 75), SAND: (222, 202, 155)}


class _Pen:
    """Draws in a square whose sides run from 0 to 100."""

    def __init__(self, side: int) -> None:
        self.image = Image.new("RGBA", (side, side))
        self._draw, self._unit = ImageDraw.Draw(self.image), side / 100

    def shape(self, kind: str, colour: str, *points: float) -> None:
        getattr(self._draw, kind)([point * self._unit for point in points], fill=colour)


def _kite(pen: _Pen) -> None:
    pen.shape("polygon", "#d928c8", 50, 0, 100, 42, 50, 100, 0, 42)
    pen.shape("polygon", "#7a1fa2", 50, 0, 100, 42, 50, 42)
    pen.shape("polygon", "#7a1fa2", 50, 100, 0, 42, 50, 42)


def _ball(pen: _Pen) -> None:
    pen.shape("ellipse", "#ffffff", 0, 0, 99, 99)
    for x, y in ((50, 50), (24, 28), (76, 28), (26, 75), (74, 75)):
        pen.shape("ellipse", "#151515", x - 10, y - 10, x + 10, y + 10)


def _car(pen: _Pen) -> None:
    pen.shape("polygon", "#e01b1b", 0, 45, 14, 42, 27, 8, 73, 8, 86, 42, 100, 45, 100, 82, 0, 82)
    pen.shape("polygon", "#ffd9d0", 25, 42, 34, 18, 66, 18, 75, 42)
    for x in (24, 76):
        pen.shape("ellipse", "#202020", x - 14, 68, x + 14, 96)


def _suitcase(pen: _Pen) -> None:
    pen.shape("rectangle", "#0d1f70", 34, 2, 66, 20)
    pen.shape("rectangle", "#1c3fd6", 2, 18, 98, 98)
    for x in (26, 74):
        pen.shape("rectangle", "#0d1f70", x - 4, 18, x + 4, 98)


def _umbrella(pen: _Pen) -> None:
    pen.shape("rectangle", "#5a3410", 42, 50, 58, 100)
    pen.shape("polygon", "#ff9500", 0, 66, 4, 38, 18, 14, 38, 1, 62, 1, 82, 14, 96, 38, 100, 66)
    pen.shape("polygon", "#ffe030", 50, 1, 68, 66, 32, 66)


THINGS: dict[str, Callable[[_Pen], None]] = {
    "car": _car,
    "umbrella": _umbrella,
    "suitcase": _suitcase,
    "sports ball": _ball,
    "kite": _kite,
}
CATEGORIES = (*THINGS, *_STUFF_COLOURS)


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray
    """(H, W, 3) uint8"""
    id_map: np.ndarray
    """(H, W): segment i + 1 has the category `names[i]`."""
    names: list[str]


def draw_scene(rng: np.random.Generator) -> Scene:
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    horizon = rng.uniform(0.3, 0.7) * HEIGHT + rng.uniform(-0.08, 0.08) * (columns - WIDTH / 2)
    names, id_map = [SKY, (GRASS, SAND)[rng.integers(2)]], np.where(rows < horizon, 1, 2)
    if rng.random() < 0.6:
        crowns = rng.uniform(9, 14) + 4 * np.abs(np.sin(columns / rng.uniform(4, 7) + rng.uniform(0, 3)))
        id_map[(rows < horizon) & (rows > horizon - crowns)] = 3
        names.append(TREES)
    colours = np.array([(0, 0, 0), *(_STUFF_COLOURS[name] + rng.normal(0, 6, 3) for name in names)])
    pixels = colours[id_map] + (rows[..., None] / HEIGHT - 0.5) * 18
    for left, top, side in _places(rng, int(rng.integers(3, 7))):
        name = list(THINGS)[rng.integers(len(THINGS))]
        pen = _Pen(side * _SCALE)
        THINGS[name](pen)
        sprite = np.asarray(pen.image.reduce(_SCALE), float)
        window, alpha = np.s_[top : top + side, left : left + side], sprite[..., 3:] / 255
        pixels[window] += alpha * (sprite[..., :3] + rng.normal(0, 8, 3) - pixels[window])
        names.append(name)
        id_map[window][alpha[..., 0] > 0.5] = len(names)
    return Scene((pixels + rng.normal(0, 3, pixels.shape)).clip(0, 255).astype(np.uint8), id_map, names)


def _places(rng: np.random.Generator, count: int) -> list[tuple[int, int, int]]:
    """The left, top and side of squares that overlap by two pixels at most. The first is large, the second may be."""
    while True:
        places: list[tuple[int, int, int]] = []
        for _ in range(200):
            large = not places or (len(places) == 1 and rng.random() < 0.7)
            side = int(rng.integers(32, LARGEST + 1) if large else rng.integers(SMALLEST, 25))
            x, y = int(rng.integers(WIDTH - side + 1)), int(rng.integers(HEIGHT - side + 1))
            if all(min(x + side - a, a + s - x, y + side - b, b + s - y) <= 2 for a, b, s in places):
                places.append((x, y, side))
            if len(places) == count:
                return places
