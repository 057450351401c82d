"""Decoding photos, whatever their format, mode or orientation, and sizing them for the network."""

import io
import warnings
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from ioid.errors import InputError

MAX_PIXELS = 120_000_000
STRIDE = 32


@dataclass(frozen=True)
class InputSize:
    """Photos are scaled, up or down, until one of their sides meets its bound."""

    short_side: int
    long_side: int

    def __post_init__(self) -> None:
        if not STRIDE <= self.short_side <= self.long_side:
            raise InputError(f"short_side must be at least {STRIDE}, and at most long_side")

    def fit(self, size: tuple[int, int]) -> tuple[int, int]:
        """The network's (width, height) for a photo. Rounding to the stride spares padding, and makes few shapes."""
        scale = min(self.short_side / min(size), self.long_side / max(size))
        width, height = (max(1, round(side * scale / STRIDE)) * STRIDE for side in size)
        return width, height


def open_image(data: bytes) -> Image.Image:
    """Read the header alone. The format is told from the content."""
    if not data:
        raise InputError("the file is empty")
    too_large = InputError(f"the image has more than the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise InputError("not an image in a known format") from None
    except (OSError, ValueError) as error:
        raise InputError(f"the image is damaged: {error}") from None
    if image.width * image.height > MAX_PIXELS:
        raise too_large
    return image


def upright_size(image: Image.Image) -> tuple[int, int]:
    turned = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (image.height, image.width) if turned else image.size


def to_rgb(image: Image.Image, *, upright: bool = True) -> Image.Image:
    """Decode to 8-bit RGB, as a viewer shows it: turned as its EXIF says, and white where it is transparent."""
    try:
        image.load()
        if upright and image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
            image = ImageOps.exif_transpose(image)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"the image is damaged: {error}") from None
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.mode == "F" and np.asarray(image).max() <= 1:
        image = image.point(lambda value: value * 255 + 0.5)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def resize(
    image: Image.Image, size: tuple[int, int], box: tuple[float, float, float, float] | None = None
) -> np.ndarray:
    """(H, W, 3) uint8 pixels of `box`, or of the whole image."""
    return np.array(image.resize(size, Image.Resampling.BILINEAR, box, reducing_gap=3.0))
