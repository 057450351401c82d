"""Interest estimation (section 4.3): how likely each pixel is to belong to an instance of interest."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ioid.models.config import InterestConfig
from ioid.models.layers import conv_block, coordinates, masked_mean, resize
from ioid.models.structures import Features, Target

LOSS_WEIGHTS = (0.5, 0.5, 0.5, 0.8, 1.0)
GLOBAL_DILATION = 3
LOCAL_SIDE, LOCAL_DILATION = 5, 2


class GlobalAttention(nn.Module):
    """Equations 3 and 4: LSTMs sweep the rows, then the columns, and give each cell weights over the whole map."""

    def __init__(self, width: int, cells: int) -> None:
        super().__init__()
        self.rows = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.columns = nn.LSTM(2 * width, width, batch_first=True, bidirectional=True)
        self.weigh = nn.Linear(2 * width, len(range(0, cells, GLOBAL_DILATION)) ** 2)

    def forward(self, x: Tensor) -> Tensor:
        swept = x.permute(0, 2, 3, 1)
        for lstm in (self.rows, self.columns):
            swept = lstm(swept.flatten(0, 1))[0].unflatten(0, swept.shape[:2]).transpose(1, 2)
        weights = self.weigh(swept).softmax(-1).flatten(1, 2)
        return (x[..., ::GLOBAL_DILATION, ::GLOBAL_DILATION].flatten(2) @ weights.mT).view(x.shape)


class LocalAttention(nn.Module):
    """Convolutions give each cell weights over its own neighbourhood."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = width // 2
        self.weigh = nn.Sequential(conv_block(width, hidden, 7, dilation=2), nn.Conv2d(hidden, LOCAL_SIDE**2, 1))

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[-2:]
        padded = F.pad(x, [LOCAL_DILATION * (LOCAL_SIDE // 2)] * 4)
        offsets = range(0, LOCAL_SIDE * LOCAL_DILATION, LOCAL_DILATION)
        # Shifted views, since unfolding would copy the map 25 times.
        neighbours = [padded[..., i : i + height, j : j + width] for i in offsets for j in offsets]
        attended = torch.zeros_like(x)
        for weight, neighbour in zip(self.weigh(x).softmax(1).split(1, 1), neighbours, strict=True):
            attended = attended.addcmul(weight, neighbour)
        return attended


class Cell(nn.Module):
    def __init__(self, inputs: int, width: int, side: int, attention: nn.Module | None) -> None:
        super().__init__()
        self.size = (side, side)
        self.enter = conv_block(inputs, width, 1)
        self.merge = conv_block(2 * width + 2, width, 1)
        self.attention = attention
        self.leave = conv_block(width * (2 if attention else 1), width, 1)
        self.output = nn.Conv2d(width, 1, 1)

    def forward(self, level: Tensor, deeper: Tensor | None) -> Tensor:
        x = self.enter(resize(level, self.size))
        x = self.merge(torch.cat([x, x if deeper is None else resize(deeper, self.size), coordinates(x)], 1))
        return self.leave(torch.cat([x, self.attention(x)], 1) if self.attention else x)


class ContextualAttention(nn.Module):
    """A decoder over five backbone stages, deepest first: two global cells, two local ones and a plain one."""

    def __init__(self, levels: dict[str, int], width: int, cells: int) -> None:
        super().__init__()
        # A backbone with fewer than five maps lends its shallowest to the remaining cells.
        self.names = [*reversed(levels), *[next(iter(levels))] * 4][:5]
        attentions = [
            GlobalAttention(width, cells),
            GlobalAttention(width, cells),
            LocalAttention(width),
            LocalAttention(width),
            None,
        ]
        self.cells = nn.ModuleList(
            Cell(levels[name], width, cells * scale, attention)
            for name, scale, attention in zip(self.names, (1, 1, 1, 2, 2), attentions, strict=True)
        )

    def forward(self, features: Features) -> list[Tensor]:
        outputs, x = [], None
        for name, cell in zip(self.names, self.cells, strict=True):
            x = cell(features[name], x)
            outputs.append(cell.get_submodule("output")(x))
        return outputs


class LightDecoder(nn.Module):
    """A few layers on the deepest map, with the cell's place and the photo's mean as context."""

    def __init__(self, levels: dict[str, int], width: int) -> None:
        super().__init__()
        *_, self.name = levels
        self.enter = nn.Sequential(nn.Dropout2d(0.3), conv_block(levels[self.name], width, 1))
        self.decode = nn.Sequential(
            conv_block(2 * width + 3, width, 1),
            nn.Dropout2d(0.2),
            conv_block(width, width, dilation=2),
            nn.Conv2d(width, 1, 1),
        )

    def forward(self, features: Features) -> list[Tensor]:
        x = self.enter(features[self.name])
        place = coordinates(x)
        context = [x.mean((2, 3), keepdim=True).expand_as(x), place, place.square().sum(1, keepdim=True)]
        return [self.decode(torch.cat([x, *context], 1))]


def build_interest(config: InterestConfig, levels: dict[str, int]) -> nn.Module:
    """A network from features to a list of (B, 1, h, w) logits, of which the last is the interest map."""
    if config.kind == "light":
        return LightDecoder(levels, config.width)
    return ContextualAttention(levels, config.width, config.cells)


def interest_losses(outputs: Sequence[Tensor], targets: Sequence[Target]) -> dict[str, Tensor]:
    """Equation 5, against the union of the masks of interest. Stuff that a source lacks is unknown, and left out."""
    union = torch.stack([F.pad(target.is_ioi, (1, 0))[target.id_map.long()] for target in targets])
    known = torch.stack([(target.id_map > 0) | target.has_stuff for target in targets])
    planes = torch.stack([union, known], 1).float()
    losses = {}
    for index, (logits, weight) in enumerate(zip(outputs, LOSS_WEIGHTS[-len(outputs) :], strict=True), 1):
        positive, share = F.adaptive_avg_pool2d(planes, (logits.shape[2], logits.shape[3])).unbind(1)
        entropy = F.binary_cross_entropy_with_logits(
            logits[:, 0].float(), positive / share.clamp(min=1e-6), reduction="none"
        )
        losses[f"map{index}"] = weight * masked_mean(entropy, share >= 0.5)
    return losses
