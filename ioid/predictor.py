"""The one path from a photo to its instances, behind the command, the Python API, Ray Data and the registry."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from ioid import images, parallel, sources, storage
from ioid.coco import masks
from ioid.coco.upscale import upscale
from ioid.errors import InputError
from ioid.models.cin import Cin
from ioid.results import Failure, Instances
from ioid.sources import Photo

CUDA_BATCH = 32
CPU_BATCH_PIXELS = 200_000
"""On a CPU, photos are batched only up to this many pixels in all: beyond it, maps fall out of the cache."""


@dataclass(frozen=True)
class Input:
    """A photo that has not been decoded yet."""

    file_name: str
    image_id: int
    decode: Callable[[], Image.Image]

    @classmethod
    def of(cls, source: Any, index: int = 0) -> "Input":
        """Photos in memory are numbered by `index`."""
        if isinstance(source, Input):
            return source
        if isinstance(source, Photo):
            return cls(source.file_name, source.image_id, lambda: _decode(storage.read_bytes(source.url)))
        return cls(f"image {index}", index, partial(_decode, source))


class Predictor:
    def __init__(self, cin: Cin, device: torch.device) -> None:
        # torch keeps 1,024 CPU kernels a thread, each with its buffers, which over many shapes comes to gigabytes.
        os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
        self.cin, self.device = cin.place(device), device
        self.config = cin.config
        size = self.config.extractor.size
        cpu_batch = max(1, CPU_BATCH_PIXELS // (size.short_side * size.long_side))
        self.batch = CUDA_BATCH if device.type == "cuda" else cpu_batch
        # Threads take turns on a GPU, and meanwhile decode their next batch or encode their last.
        self.turn = threading.Lock() if device.type == "cuda" else nullcontext()

    def __call__(self, source: Any) -> Any:
        """`Instances` for a path, URL, PIL image, RGB array or encoded bytes; a list for a folder, glob or list.

        A photo that cannot be read raises `InputError`. `stream` goes on instead.
        """
        many = isinstance(source, list | tuple) or (_is_location(source) and sources.is_collection(source))
        results = []
        for result in self.stream(source if isinstance(source, list | tuple) else [source]):
            if isinstance(result, Failure):
                raise InputError(f"{result.file_name}: {result.error}")
            results.append(result)
        return results if many else results[0]

    def stream(self, photos: Iterable[Any], *, only_ioi: bool = False) -> Iterator[Instances | Failure]:
        """A result for each photo, in order, in constant memory. Instances are ranked by interest."""
        inputs = (Input.of(source, index) for index, source in enumerate(_expand(photos)))
        return self.map(partial(self._predict, only_ioi=only_ioi), inputs)

    def map(self, function: Callable[[list[Any]], list[Any]], items: Iterable[Any]) -> Iterator[Any]:
        """`function` over batches of `items`, on as many threads as torch may use."""
        return parallel.map_chunks(torch.inference_mode()(function), items, self.batch, torch.get_num_threads())

    def batches(self, pixels: Sequence[np.ndarray]) -> Iterator[tuple[list[int], Tensor]]:
        """The (H, W, 3) arrays of each shape: their places, and a (B, 3, H, W) batch on the device."""
        shapes = defaultdict(list)
        for index, array in enumerate(pixels):
            shapes[array.shape].append(index)
        for indices in shapes.values():
            batch = torch.from_numpy(np.stack([pixels[index] for index in indices]))
            if self.device.type == "cuda":
                batch = batch.pin_memory().to(self.device, non_blocking=True)
            yield indices, batch.permute(0, 3, 1, 2)

    def _predict(self, inputs: list[Input], only_ioi: bool) -> list[Instances | Failure]:
        results: dict[int, Instances | Failure] = {}
        readable, pixels = [], []
        for place, item in enumerate(inputs):
            try:
                photo = item.decode()
            except InputError as error:
                results[place] = Failure(item.file_name, str(error))
            else:
                readable.append((place, photo.size))
                pixels.append(images.resize(photo, self.config.extractor.size.fit(photo.size)))
                del photo
        for indices, batch in self.batches(pixels):
            with self.turn:
                id_maps, scene, interest = self.cin(batch)
                outputs = [t.cpu().numpy() for t in (id_maps, scene.valid, scene.classes, scene.scores, interest)]
            for index, *output in zip(indices, *outputs, strict=True):
                place, size = readable[index]
                results[place] = self._instances(inputs[place], size, only_ioi, *output)
        return [results[place] for place in range(len(inputs))]

    def _instances(self, item: Input, size: tuple[int, int], only_ioi: bool, *output: np.ndarray) -> Instances:
        id_map, valid, classes, scores, interest = output
        assert self.config.threshold is not None
        interest = interest.astype(float)
        wanted = valid & (interest >= self.config.threshold) if only_ioi else valid
        rles = {i: upscale(id_map, i + 1, size) for i in np.argsort(-interest, kind="stable") if wanted[i]}
        # In a photo smaller than the network's input, a speck may come to no pixel at all.
        kept = [i for i, rle in rles.items() if masks.area(rle)]
        categories = [self.config.categories[classes[i]] for i in kept]
        return Instances(
            item.image_id,
            item.file_name,
            size,
            item.decode,
            [rles[i] for i in kept],
            categories,
            scores[kept],
            interest[kept],
            self.config.threshold,
        )


def _is_location(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _expand(photos: Iterable[Any]) -> Iterator[Any]:
    """Paths become photos. Those of a list are named together, so that their ids differ."""
    items = [photos] if _is_location(photos) else photos
    if not isinstance(items, list | tuple):
        yield from (photo for item in items for photo in _expand([item]))
        return
    groups = iter(sources.list_each([item for item in items if _is_location(item)]))
    for item in items:
        yield from next(groups) if _is_location(item) else [item]


def _decode(source: Any) -> Image.Image:
    if isinstance(source, bytes | bytearray | memoryview):
        return images.to_rgb(images.open_image(bytes(source)))
    if isinstance(source, np.ndarray):
        if source.dtype != np.uint8 or not source.size or source.ndim < 2 or source.shape[2:] not in ((), (3,), (4,)):
            raise InputError(f"an array must be uint8 (H, W), RGB or RGBA, not {source.dtype} {source.shape}")
        source = Image.fromarray(source)
    if not isinstance(source, Image.Image):
        raise InputError(f"a photo is a path, URL, PIL image, array or bytes, not {type(source).__name__}")
    return images.to_rgb(source)
