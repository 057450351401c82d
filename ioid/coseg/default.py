"""The default method and its fast setting: DINOv2 finds what is shared and where, and SAM draws the masks."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor
from torchvision.ops import masks_to_boxes, nms

from ioid.coco import masks
from ioid.coseg import cues, peaks, ranking
from ioid.coseg.cosaliency import cosaliency
from ioid.coseg.dino import Description, Dino
from ioid.coseg.metrics import Scored
from ioid.coseg.passes import each
from ioid.coseg.peaks import Maps
from ioid.coseg.sam import Sam
from ioid.models.layers import resize
from ioid.predictor import Input

MOST_BOXES = 32
SAME_BOX = 0.85
LEAST_PIXELS = 8
"""Of a proposal, which has about a sixteenth as many as a photo of 640 x 480."""
NESTED = 0.5
LEAST_SCORE = 0.03


def segment(photos: Sequence[Input], *, describer: Dino, sam: Sam | None) -> list[Scored]:
    """Without `sam`, the clusters of patches that would have prompted it are the proposals."""
    group = each(lambda photo: describer.describe(photo.decode()), photos, "Describing")

    def find(task: tuple[Input, Description, Tensor | None]) -> Scored:
        photo, described, shared = task
        if shared is None:
            return []
        maps = Maps.of(shared.view(described.grid), described.together(describer.reading))
        return instances(photo.decode(), described, maps, sam)

    return each(find, list(zip(photos, group, cosaliency(group), strict=True)), "Segmenting")


def instances(photo: Image.Image, described: Description, maps: Maps, sam: Sam | None) -> Scored:
    if sam:
        logits, weights = _prompt(sam, photo, maps), cues.FOR_SAM
    else:
        size = tuple(5 * side for side in described.grid)
        logits, weights = peaks.clusters(maps, size)[:, None].float() - 0.5, cues.FOR_CLUSTERS
    # Each peak or cluster may take only the masks that it prompted.
    owners = torch.arange(len(logits)).repeat_interleave(logits.shape[1])
    large = (logits > 0).sum((2, 3)).flatten() > LEAST_PIXELS
    if not large.any():
        return []
    logits, owners = logits.flatten(0, 1)[large], owners[large]
    proposals = torch.stack([peaks.tidy(mask) for mask in logits > 0])
    scores = cues.score(maps, described.patches, proposals, weights) * (owners.unique()[:, None] == owners)
    chosen = ranking.select(scores, [masks.encode(mask.numpy()) for mask in proposals], nested=NESTED)
    return ranking.at_size([(_draw(logits[i]), score) for i, score in chosen if score >= LEAST_SCORE], photo.size)


def _prompt(sam: Sam, photo: Image.Image, maps: Maps) -> Tensor:
    """(K, 3, h, w) logits. Points find small instances; boxes hold together those of many parts, such as a bicycle."""
    embedding = sam.embed(photo)
    logits = sam.from_points(embedding, peaks.peaks(maps))
    height, width = logits.shape[2:]
    clusters = peaks.clusters(maps, (height, width))
    boxes = masks_to_boxes(clusters[clusters.sum((1, 2)) > LEAST_PIXELS]) + torch.tensor([0, 0, 1, 1])
    boxes = boxes[nms(boxes, -torch.arange(len(boxes)).float(), SAME_BOX)[:MOST_BOXES]]
    if not len(boxes):
        return logits
    return torch.cat([logits, sam.from_boxes(embedding, boxes / torch.tensor([width, height] * 2))])


def _draw(logits: Tensor) -> masks.Rle:
    """Where SAM is unsure it draws a chequer of 4 x 4 cells, which the blur evens out."""
    blurred = F.avg_pool2d(logits[None, None], 3, 1, 1, count_include_pad=False)
    enlarged = resize((logits + blurred) / 2, tuple(4 * side for side in logits.shape))[0, 0]
    return masks.encode(peaks.tidy(enlarged > 0).numpy())
