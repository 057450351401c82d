"""DeepCO3's network, VGG-16 through fc6 with a co-saliency head, and peak back-propagation through it."""

import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor, nn

from ioid import images
from ioid.errors import InputError
from ioid.models import hub, precision
from ioid.models.layers import normalise

SIDE = 448
BLOCKS = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
"""The numbers of the convolutions in timm's checkpoint. A pooling follows each block."""
FC6 = "pre_logits.fc1"
WINDOW = 7
"""The side of fc6, as a convolution."""


class Vgg(nn.Module):
    def __init__(self, weights: str, device: torch.device) -> None:
        super().__init__()
        tensors = load_file(hub.snapshot(weights) / hub.FILES[1])

        def layer(name: str) -> nn.ParameterDict:
            if f"{name}.weight" not in tensors:
                raise InputError(f"the weights {weights} are not timm's VGG-16: they lack {name}")
            return nn.ParameterDict({part: nn.Parameter(tensors[f"{name}.{part}"]) for part in ("weight", "bias")})

        self.blocks = [[layer(f"features.{number}") for number in block] for block in BLOCKS]
        self.fc6 = layer(FC6)
        self.head = nn.Linear(len(self.fc6["weight"]), 1)
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.layers = nn.ModuleList([*map(nn.ModuleList, self.blocks), self.fc6, self.head])
        self.device = device
        self.to(device).requires_grad_(False)

    def pixels(self, photo: Image.Image) -> Tensor:
        """(1, 3, SIDE, SIDE)"""
        return normalise(torch.from_numpy(images.resize(photo, (SIDE, SIDE))).to(self.device).permute(2, 0, 1)[None])

    def forward(self, maps: Tensor, start: int = 0, stop: int = len(BLOCKS) + 1) -> Tensor:
        """Run some of `layers`, short of the head. Each block but the first starts by pooling, as fc6 does."""
        with precision.mixed(self.device):
            for index in range(start, stop):
                maps = F.max_pool2d(maps, 2) if index else maps
                if index == len(BLOCKS):
                    return self._fc6(maps)
                for conv in self.blocks[index]:
                    maps = F.conv2d(maps, conv["weight"], conv["bias"], padding=1).relu_()
        return maps

    def logits(self, features: Tensor) -> Tensor:
        """(B, C, h, w) from fc6 to (B, h, w)."""
        return self.head(features.float().permute(0, 2, 3, 1))[..., 0]

    @torch.no_grad()
    def respond(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """The (h, w) logits of one photo, and a (K, SIDE, SIDE) response map for each of their peaks.

        A unit shares its response among its inputs in proportion to input times positive weight (Zhou et al. 2018).
        """
        dtype = precision.compute_dtype(self.device)
        maps, trail = pixels.to(dtype), []
        for block in self.blocks:
            steps = []
            for conv in block:
                weight = conv["weight"].to(dtype)
                # Only the photo itself has negative values.
                shifted, positive = maps - maps.min().clamp(max=0), weight.relu()
                steps.append((shifted, positive, _inverse(F.conv2d(shifted, positive, padding=1))))
                maps = F.conv2d(maps, weight, conv["bias"].to(dtype), padding=1).relu_()
            maps, winners = F.max_pool2d(maps, 2, return_indices=True)
            trail.append((steps, winners))
        with precision.mixed(self.device):
            features = self._fc6(maps)
        logits = self.logits(features)[0]
        responses = []
        for response in self._through_fc6(maps, features, peaks(logits)).to(dtype).split(1):
            for steps, winners in reversed(trail):
                response = F.max_unpool2d(response.contiguous(memory_format=torch.channels_last), winners, (2, 2))
                for shifted, positive, inverse in reversed(steps):
                    response = F.conv_transpose2d(response.mul_(inverse), positive, padding=1).mul_(shifted)
            responses.append(response[0].float().sum(0))
        return logits, torch.stack(responses)

    def _fc6(self, maps: Tensor) -> Tensor:
        rows = F.linear(_windows(maps), self.fc6["weight"].flatten(1), self.fc6["bias"]).relu()
        return rows.mT.unflatten(2, maps.shape[2:])

    def _through_fc6(self, maps: Tensor, features: Tensor, cells: Tensor) -> Tensor:
        """The (K, C, h, w) responses in fc6's input. Only the window under each peak takes part."""
        shares = F.normalize(features[0].flatten(1).T[cells] * self.head.weight.relu(), p=1, dim=1)
        windows, positive = _windows(maps)[0, cells].float(), self.fc6["weight"].flatten(1).relu()
        placed = windows.new_zeros(len(cells), windows.shape[1], maps[0, 0].numel())
        placed[torch.arange(len(cells)), :, cells] = windows * ((shares * _inverse(windows @ positive.T)) @ positive)
        return F.fold(placed, maps.shape[2:], WINDOW, padding=WINDOW // 2)


def peaks(logits: Tensor) -> Tensor:
    """The flat indices of the 3 x 3 maxima of (h, w) that reach its median. A plateau has one."""
    winners = F.max_pool2d(logits[None], 3, 1, 1, return_indices=True)[1].flatten()
    own = winners == torch.arange(len(winners), device=logits.device)
    return torch.nonzero(own & (logits.flatten() >= logits.median()))[:, 0]


def _windows(maps: Tensor) -> Tensor:
    """(B, h * w, C * WINDOW ** 2). On these, fc6 is one matrix product, which trains faster than a convolution."""
    return F.unfold(maps, WINDOW, padding=WINDOW // 2).mT.contiguous()


def _inverse(values: Tensor) -> Tensor:
    return values.reciprocal().masked_fill_(values < 1e-10, 0)
