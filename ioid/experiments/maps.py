"""Interest maps from other methods than our network (table 3), each as the bytes of a scene's uint8 map."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from PIL import Image

from ioid import images, sources, storage
from ioid.errors import InputError
from ioid.models import hub, precision
from ioid.models.cin import GRID, scene_map
from ioid.models.layers import normalise
from ioid.saliency import saliency
from ioid.samples import Row

CENTRE_SIGMA = 0.25
"""As a share of each side."""
ATTENTION_TOP = 0.98
"""The quantile of attention that becomes 1. A few patches take far more than all others, and would flatten the rest."""


def centre_map() -> bytes:
    """A Gaussian in the middle of the photo."""
    bell = np.exp(-0.5 * (((np.arange(GRID) + 0.5) / GRID - 0.5) / CENTRE_SIGMA) ** 2)
    return _as_map(np.outer(bell, bell))


def saliency_map(photo: Image.Image) -> bytes:
    return _as_map(saliency(np.asarray(photo)))


@cache
def load_vit(name: str, device: torch.device) -> Any:
    """A Transformers ViT with a class token that takes any size of image, such as DINOv2."""
    from transformers import AutoModel

    model = hub.load_frozen(AutoModel, name)
    model.set_attn_implementation("eager")  # The fused kernels do not give their weights.
    return model.to(device)


@torch.no_grad()
def attention_map(vit: Any, photo: Image.Image, long_side: int) -> bytes:
    """What the class token attends to in the last layer, averaged over the heads."""
    patch = vit.config.patch_size
    width, height = (max(1, round(side / max(photo.size) * long_side / patch)) for side in photo.size)
    pixels = torch.from_numpy(images.resize(photo, (width * patch, height * patch))).to(vit.device)
    with precision.mixed(vit.device):
        weights = vit(normalise(pixels.permute(2, 0, 1)[None]), output_attentions=True).attentions[-1]
    # Patches come last, after the class token and any registers.
    attention = weights[0, :, 0, -width * height :].float().mean(0).view(height, width).cpu()
    return _as_map((attention / attention.quantile(ATTENTION_TOP)).clamp(max=1).numpy())


def find_maps(folder: str, examples: Sequence[Row]) -> list[str]:
    """The map of each photo: the picture under `folder` that has its stem, or whose stem is its image id."""
    by_stem = defaultdict(list)
    for file in sources.list_photos([folder]):
        by_stem[_stem(file.file_name)].append(file.url)
    found = [by_stem.get(_stem(row["file_name"])) or by_stem[str(row["image_id"])] for row in examples]
    if missing := [row["file_name"] for row, urls in zip(examples, found, strict=True) if not urls]:
        raise InputError(
            f"{folder}: it has no map for {len(missing):,} of {len(examples):,} photos, such as {missing[0]}. "
            "The selector is retrained on the maps, so the photos of every split need one"
        )
    owners: dict[str, Row] = {}
    for row, urls in zip(examples, found, strict=True):
        if len(urls) > 1:
            raise InputError(f"{folder}: both {urls[0]} and {urls[1]} could be the map of {row['file_name']}")
        if (other := owners.setdefault(urls[0], row))["image_url"] != row["image_url"]:
            raise InputError(f"{urls[0]} could be the map of both {other['image_url']} and {row['image_url']}")
    return [urls[0] for urls in found]


def read_map(url: str) -> bytes:
    """A picture of any size that spans the whole photo, where white is of interest."""
    data = storage.read_bytes(url)
    try:
        return _as_map(np.asarray(images.to_rgb(images.open_image(data)).convert("L")) / 255)
    except InputError as error:
        raise InputError(f"{url}: {error}") from None


def _as_map(values: np.ndarray) -> bytes:
    return scene_map(torch.tensor(values, dtype=torch.float32)[None, None]).numpy().tobytes()


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0]
