"""A model's passes over annotated photos: filling the feature cache, and making the rows of the scenes table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import safetensors.torch
from torch import Tensor

from ioid import samples, storage
from ioid.feature_cache import FeatureCache
from ioid.models.structures import Features
from ioid.predictor import Predictor
from ioid.samples import Row, View
from ioid.scenes import scene_row
from ioid.training.tasks import split_features, stack_features


@dataclass(frozen=True)
class Describer:
    predictor: Predictor
    cache: FeatureCache | None

    def fill_cache(self, rows: Sequence[Row]) -> list[Row]:
        """Each row also has the number of a "view". The result says whether its features had to be computed."""
        views = [self._view(row, row["view"]) for row in rows]
        photos = [storage.read_bytes(row["image_url"]) for row in rows]
        urls = [self._url(photo, view) for photo, view in zip(photos, views, strict=True)]
        missing = [index for index, url in enumerate(urls) if not storage.exists(url)]
        pixels = [views[i].pixels(samples.decode_photo(rows[i], photos[i])) for i in missing]
        for indices, images in self.predictor.batches(pixels):
            with self.predictor.turn:
                features = {name: tensor.cpu() for name, tensor in self.predictor.cin.encode(images).items()}
            for index, sample in zip(indices, split_features(features), strict=True):
                storage.write_bytes(urls[missing[index]], safetensors.torch.save(sample))
        return [{"computed": index in missing} for index in range(len(rows))]

    def scenes(self, rows: Sequence[Row]) -> list[Row]:
        cin, results = self.predictor.cin, {}
        loaded = [self._load(row) for row in rows]
        for indices, images in self.predictor.batches([pixels for pixels, _ in loaded]):
            with self.predictor.turn:
                features = self._features(images, [loaded[index][1] for index in indices])
                id_maps, scene = cin.describe(features, images.shape[-2:])
                id_maps, scene = id_maps.cpu(), scene.to("cpu")
            for place, index in enumerate(indices):
                results[index] = scene_row(rows[index], id_maps[place].numpy(), scene, place, cin.config.categories)
        return [results[index] for index in range(len(rows))]

    def features(self, row: Row) -> Features:
        """Of one photo, as a batch."""
        pixels, url = self._load(row)
        [(_, images)] = self.predictor.batches([pixels])
        with self.predictor.turn:
            return self._features(images, [url])

    def _load(self, row: Row) -> tuple[np.ndarray, str]:
        """The photo at the network's size, and where its features would be cached."""
        photo, view = storage.read_bytes(row["image_url"]), self._view(row, 0)
        return view.pixels(samples.decode_photo(row, photo)), self._url(photo, view) if self.cache else ""

    def _features(self, images: Tensor, urls: list[str]) -> Features:
        if not all(url and storage.exists(url) for url in urls):
            return self.predictor.cin.encode(images)
        cached = stack_features([safetensors.torch.load(storage.read_bytes(url)) for url in urls])
        return {name: tensor.to(images.device) for name, tensor in cached.items()}

    def _view(self, row: Row, number: int) -> View:
        return View.of(row, number, self.predictor.config.extractor.size)

    def _url(self, photo: bytes, view: View) -> str:
        assert self.cache
        return self.cache.url(photo, view)
