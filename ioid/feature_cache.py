"""The features of a frozen backbone, computed once for each view of each photo."""

import hashlib
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from ioid import storage
from ioid.models.config import ExtractorConfig
from ioid.samples import View

SOURCES = ("images.py", "samples.py", "models/detr_encoder.py", "models/panoptic.py")
"""The code that decides what the features are."""


@dataclass(frozen=True)
class FeatureCache:
    """A file is named after all that went into it, the photo's bytes included, so a stale one is never read."""

    folder: str

    @classmethod
    def under(cls, root: str, config: ExtractorConfig) -> "FeatureCache":
        detr = config.detr
        encoder = (detr.detector, detr.describer, detr.describer_scale) if detr else config.panoptic
        code = [(Path(__file__).parent / name).read_bytes() for name in SOURCES]
        key = hashlib.sha256(repr((encoder, code, version("transformers"))).encode()).hexdigest()[:16]
        return cls(storage.join(root, "features", key))

    def url(self, photo: bytes, view: View) -> str:
        key = hashlib.sha256(photo + repr(view).encode()).hexdigest()[:32]
        return storage.join(self.folder, key[:2], f"{key}.safetensors")
