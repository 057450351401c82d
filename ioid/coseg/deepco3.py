"""DeepCO3 (Hsu, Lin and Chuang, CVPR 2019): fit a network to the group, then rank proposals by its peaks' responses."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from tqdm import trange

from ioid import images
from ioid.coco import masks
from ioid.coco.masks import Rle
from ioid.coseg import losses, ranking
from ioid.coseg.metrics import Scored
from ioid.coseg.passes import each
from ioid.coseg.settings import LAYERS, Training
from ioid.coseg.vgg import SIDE, Vgg
from ioid.models.layers import resize
from ioid.predictor import Input
from ioid.saliency import saliency

PAIRS_A_BATCH = 3
PROPOSAL_AREAS = (0.00002, 0.85)
"""As shares of the photo."""
DROPPED = 20
"""The percentile of a group's scores below which masks are dropped."""
PIXELS_AT_ONCE = 4_000_000

Proposer = Callable[[Input], Sequence[Rle]]
"""A photo's proposals, all of one size, which need not be the photo's."""


def segment(
    photos: Sequence[Input], *, weights: str, training: Training, propose: Proposer, device: torch.device
) -> list[Scored]:
    # Proposals come first, so that a missing file is reported before the training.
    proposals = each(propose, photos, "Proposing")
    network = Vgg(weights, device)
    train(network, photos, training)
    return drop_weakest(each(partial(_instances, network), list(zip(photos, proposals, strict=True)), "Ranking"))


def train(network: Vgg, photos: Sequence[Input], training: Training) -> list[float]:
    """The mean loss of each epoch. In an epoch, the photos are shuffled and paired off."""
    first = LAYERS.index(training.first_layer)

    def prepare(item: Input) -> tuple[Tensor, Tensor]:
        photo = item.decode()
        prior = torch.from_numpy(saliency(images.resize(photo, (SIDE, SIDE))))
        return network(network.pixels(photo), stop=first)[0].cpu(), prior.half()

    inputs, priors = zip(*each(prepare, photos, "Describing"), strict=True)
    body, head = network.layers[first:-1].requires_grad_(), network.head.requires_grad_()
    rates = [{"params": body.parameters(), "lr": training.lr}, {"params": head.parameters(), "lr": training.head_lr}]
    optimiser = torch.optim.Adam(rates, fused=True)
    rng, history = np.random.default_rng(training.seed), []
    for _ in trange(training.epochs, desc="Training", unit="epoch", delay=2, leave=False, disable=None):
        # An odd photo out is paired with the first.
        order = np.resize(rng.permutation(len(photos)), len(photos) + len(photos) % 2)
        total = 0.0
        for batch in torch.from_numpy(order).split(2 * PAIRS_A_BATCH):
            maps, wanted = (torch.stack([part[i] for i in batch]).to(network.device) for part in (inputs, priors))
            with torch.enable_grad():
                features = network(maps, start=first).float()
                pairs = (part.unflatten(0, (-1, 2)) for part in (features, network.logits(features), wanted.float()))
                each_pair = torch.stack(list(map(losses.pair_loss, *pairs)))
                each_pair.mean().backward()
            optimiser.step()
            optimiser.zero_grad()
            total += each_pair.sum().item()
        history.append(2 * total / len(order))
    network.requires_grad_(False)
    return history


def drop_weakest(group: Sequence[Scored]) -> list[Scored]:
    """Drop the lowest fifth of the group's scores, but leave each photo its best mask."""
    least = np.percentile([score for found in group for _, score in found] or [0], DROPPED)
    return [[entry for place, entry in enumerate(found) if place == 0 or entry[1] >= least] for found in group]


def _instances(network: Vgg, task: tuple[Input, Sequence[Rle]]) -> Scored:
    photo, (least, most) = task[0].decode(), PROPOSAL_AREAS
    proposals = [rle for rle in task[1] if least <= masks.area(rle) / np.prod(rle["size"]) <= most]
    if not proposals:
        return []
    size = tuple(proposals[0]["size"])
    logits, responses = network.respond(network.pixels(photo))
    cosaliency = resize(logits[None, None], size)[0, 0].sigmoid()
    responses = F.normalize(resize(responses[None], size)[0].flatten(1), p=1).unflatten(1, size)
    scores, step = [], max(1, PIXELS_AT_ONCE // cosaliency.numel())
    for start in range(0, len(proposals), step):
        # Transposed, since RLE decodes down the columns.
        chunk = torch.from_numpy(np.stack([masks.decode(rle).T for rle in proposals[start : start + step]]))
        scores.append(ranking.rank(responses.mT, cosaliency.T, chunk.to(network.device)).cpu())
    chosen = ranking.select(torch.cat(scores, 1), proposals)
    return ranking.at_size([(proposals[index], score) for index, score in chosen], photo.size)
