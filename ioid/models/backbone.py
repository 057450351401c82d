"""The five-stage ResNet that the paper's modules share."""

from collections.abc import Mapping
from typing import Any

import timm
from safetensors.torch import load_file
from timm.layers import freeze_batch_norm_2d
from torch import Tensor, nn

from ioid.errors import InputError
from ioid.models import hub
from ioid.models.layers import group_norm, normalise
from ioid.models.structures import Features


class ResNet(nn.Module):
    """Maps "c1" to "c5", at strides 2 to 32.

    A pretrained network keeps its batch statistics fixed for good. One trained from scratch uses group norm.
    """

    def __init__(self, name: str, arguments: Mapping[str, Any], pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise InputError(f"timm has no backbone named {name}")
        norm: dict[str, Any] = {} if pretrained else {"norm_layer": group_norm}
        stages: Any = timm.create_model(name, features_only=True, **norm, **arguments)
        self.stages = stages
        self.channels = {f"c{stage}": width for stage, width in enumerate(stages.feature_info.channels(), 1)}
        freeze_batch_norm_2d(self.stages)

    def load_pretrained(self, name: str) -> None:
        weights, wanted = load_file(hub.snapshot(name) / hub.FILES[1]), self.stages.state_dict()
        if any(key not in weights or weights[key].shape != tensor.shape for key, tensor in wanted.items()):
            raise InputError(f"the weights {name} do not fit the backbone")
        self.stages.load_state_dict({key: weights[key] for key in wanted})

    def forward(self, images: Tensor) -> Features:
        return dict(zip(self.channels, self.stages(normalise(images)), strict=True))
