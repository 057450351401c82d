"""The methods and their settings. This module is light, so that commands and `params.yaml` can import it."""

from dataclasses import dataclass
from typing import Literal, get_args

from ioid.errors import InputError

MethodName = Literal["default", "fast", "deepco3", "ddt", "dff", "ddt-regions", "dff-regions", "saliency"]
METHODS: tuple[MethodName, ...] = get_args(MethodName)
Dataset = Literal["folders", "coco-voc", "coco-nonvoc", "voc12", "soc"]
Layer = Literal["conv1", "conv2", "conv3", "conv4", "conv5", "fc6", "head"]
LAYERS: tuple[Layer, ...] = get_args(Layer)


@dataclass(frozen=True)
class Weights:
    """Each is `owner/name@revision` on the Hugging Face Hub, or a local folder with the same network."""

    dino: str = "facebook/dinov2-base@f9e44c814b77203eaa57a6bdbbd535f21ede1415"
    fast_dino: str = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
    sam: str = "facebook/sam-vit-base@70c1a07f894ebb5b307fd9eaaee97b9dfc16068f"
    vgg: str = "timm/vgg16.tv_in1k@b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"


@dataclass(frozen=True)
class Training:
    """How DeepCO3 is fitted to a group. The defaults suit a CPU."""

    first_layer: Layer = "fc6"
    """The layers before this one are frozen, and run once a photo."""
    epochs: int = 10
    lr: float = 3e-6
    head_lr: float = 2e-4
    seed: int = 0

    def __post_init__(self) -> None:
        if self.first_layer not in LAYERS:
            raise InputError(f"first_layer is {self.first_layer!r}, but must be one of {', '.join(LAYERS)}")
        if self.epochs < 0 or min(self.lr, self.head_lr) <= 0:
            raise InputError("epochs must not be negative, and lr and head_lr must be positive")


PUBLISHED = Training(first_layer="conv1", epochs=40, lr=1e-6, head_lr=1e-6)
