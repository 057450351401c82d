"""The one path from a group of photos to its instances, behind the command, the Python call and the DVC stage."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from ioid import sources, storage
from ioid.coco.categories import Category
from ioid.coco.masks import Rle
from ioid.coseg.files import ResultsFile
from ioid.coseg.metrics import Scored
from ioid.coseg.settings import METHODS, MethodName, Training, Weights
from ioid.errors import InputError
from ioid.models.precision import choose_device
from ioid.predictor import Input
from ioid.results import Failure, Instances

CATEGORY = Category(0, "object", True)
"""The shared category has no name, so it takes an id that COCO does not use."""

SURE = 0.25
"""The score from which the default method and its fast setting take a mask to be an instance."""

Method = Callable[[Sequence[Input]], list[Scored]]


class Shared(Instances):
    """A photo's instances of the shared category. The unsure ones are kept for ranked lists, and drawn in outline."""

    @property
    def is_ioi(self) -> np.ndarray:
        return self.scores >= self.threshold


def cosegment(photos: Any, **options: Any) -> list[Instances]:
    """Each photo's instances of the category that the photos share, best first. `options` are `Cosegmenter`'s.

    `photos` is a folder, a glob, a list of paths, or a list of PIL images, arrays or encoded bytes.
    """
    items = list(photos) if isinstance(photos, list | tuple) else [photos]
    if all(isinstance(item, str) or hasattr(item, "__fspath__") for item in items):
        items = sources.list_photos(items)
    return [result for result in Cosegmenter(**options).run(items, strict=True) if isinstance(result, Instances)]


@dataclass(frozen=True)
class Cosegmenter:
    """A method with its settings. It loads its networks once, at the first group."""

    method: MethodName = "default"
    training: Training = field(default_factory=Training)
    proposals: storage.Location | None = None
    """For deepco3, in place of hierarchical grouping: a COCO results file, or a folder of MCG's `.mat` files."""
    results: ResultsFile | None = None
    """Another program's masks, which stand in for the method."""
    weights: Weights = field(default_factory=Weights)
    device: str | None = None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise InputError(f"method is {self.method!r}, but must be one of {', '.join(METHODS)}")
        if self.method != "deepco3" and (self.proposals or self.training != Training()):
            raise InputError(f"proposals and training settings are for deepco3, but the method is {self.method}")

    def run(self, photos: Sequence[Any], *, strict: bool = False) -> list[Instances | Failure]:
        """A result for each photo of one group. An unreadable photo is left out of the group, unless `strict`."""
        inputs = [Input.of(photo, index) for index, photo in enumerate(photos)]
        sizes, failures = {}, {}
        for place, photo in enumerate(inputs):
            try:
                sizes[place] = photo.decode().size
            except InputError as error:
                if strict:
                    raise InputError(f"{photo.file_name}: {error}") from None
                failures[place] = Failure(photo.file_name, str(error))
        if len(sizes) < 2:
            reasons = "".join(f"; {failure.file_name}: {failure.error}" for failure in list(failures.values())[:3])
            raise InputError(f"co-segmentation compares at least 2 readable photos, but has {len(sizes)}{reasons}")
        found = dict(zip(sizes, self._method([inputs[place] for place in sizes]), strict=True))
        return [failures.get(i) or self._instances(photo, sizes[i], found[i]) for i, photo in enumerate(inputs)]

    @cached_property
    def _method(self) -> Method:
        # Each method imports only its own libraries, which takes seconds.
        if self.results:
            return partial(_look_up, self.results)
        device, weights = choose_device(self.device), self.weights
        if self.method in ("default", "fast"):
            from ioid.coseg import default, dino, sam

            if self.method == "fast":
                return partial(default.segment, describer=dino.Dino(weights.fast_dino, dino.SMALL, device), sam=None)
            describer = dino.Dino(weights.dino, dino.BASE, device)
            return partial(default.segment, describer=describer, sam=sam.Sam(weights.sam, device))
        from ioid.coseg import baselines, deepco3
        from ioid.coseg.vgg import Vgg

        if self.method == "deepco3":
            propose = _proposer(self.proposals)
            return partial(deepco3.segment, weights=weights.vgg, training=self.training, propose=propose, device=device)
        if self.method == "saliency":
            return baselines.salient
        regions = partial(baselines.ddt if "ddt" in self.method else baselines.dff, network=Vgg(weights.vgg, device))
        return regions if self.method.endswith("-regions") else partial(baselines.localise, method=regions)

    def _instances(self, photo: Input, size: tuple[int, int], found: Scored) -> Shared:
        rles, scores = [rle for rle, _ in found], np.array([score for _, score in found], float)
        sure = SURE if self.method in ("default", "fast") and not self.results else -np.inf
        categories = [CATEGORY] * len(rles)
        return Shared(photo.image_id, photo.file_name, size, photo.decode, rles, categories, scores, threshold=sure)


def _look_up(file: ResultsFile, photos: Sequence[Input]) -> list[Scored]:
    return [file.of(photo.file_name, photo.image_id, photo.decode().size) for photo in photos]


def _proposer(location: storage.Location | None) -> Callable[[Input], Sequence[Rle]]:
    from ioid.coseg import proposals

    if not location:
        return lambda photo: proposals.hierarchical(photo.decode())
    if sources.is_collection(location):
        return lambda photo: proposals.read_mcg(location, photo.file_name)
    file = ResultsFile(location)

    def read(photo: Input) -> list[Rle]:
        if not (found := _look_up(file, [photo])[0]):
            raise InputError(f"{location}: it has no proposal for {photo.file_name}")
        return [rle for rle, _ in found]

    return read
