"""The thing branch: Mask R-CNN's heads on a feature pyramid, from torchvision's parts."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.image_list import ImageList
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.roi_heads import RoIHeads
from torchvision.models.detection.rpn import RegionProposalNetwork, RPNHead
from torchvision.ops import MultiScaleRoIAlign

from ioid.models.structures import Features, Proposals, Target

LEVELS = ["c2", "c3", "c4", "c5"]


class ThingBranch(nn.Module):
    """With `width` 256, `anchor` 32, `regions` 512 and `mask_cells` 14, these are Mask R-CNN's published settings."""

    def __init__(self, things: int, *, width: int, anchor: int, regions: int, mask_cells: int) -> None:
        super().__init__()
        anchors = AnchorGenerator([(anchor * 2**level,) for level in range(5)], [(0.5, 1.0, 2.0)] * 5)
        candidates = {"training": 4 * regions, "testing": 2 * regions}
        self.rpn = RegionProposalNetwork(
            anchors,
            RPNHead(width, 3),
            fg_iou_thresh=0.7,
            bg_iou_thresh=0.3,
            batch_size_per_image=256,
            positive_fraction=0.5,
            pre_nms_top_n=candidates,
            post_nms_top_n=candidates,
            nms_thresh=0.7,
        )
        self.heads = RoIHeads(
            MultiScaleRoIAlign(LEVELS, 7, 2),
            TwoMLPHead(width * 7 * 7, 4 * width),
            FastRCNNPredictor(4 * width, things + 1),
            fg_iou_thresh=0.5,
            bg_iou_thresh=0.5,
            batch_size_per_image=regions,
            positive_fraction=0.25,
            bbox_reg_weights=None,
            score_thresh=0,
            nms_thresh=0.5,
            detections_per_img=0,
            mask_roi_pool=MultiScaleRoIAlign(LEVELS, mask_cells, 2),
            mask_head=MaskRCNNHeads(width, [width] * 4, 1),
            mask_predictor=MaskRCNNPredictor(width, width, things + 1),
        )
        self.things = things
        # torchvision decodes boxes in the type of these outputs, and bfloat16 cannot hold pixel coordinates.
        self.rpn.head.register_forward_hook(lambda _, __, outputs: tuple([x.float() for x in xs] for xs in outputs))
        self.heads.box_predictor.register_forward_hook(lambda _, __, outputs: tuple(x.float() for x in outputs))

    def forward(self, pyramid: Features, size: tuple[int, ...], min_score: float, limit: int) -> Proposals:
        self.heads.score_thresh, self.heads.detections_per_img = min_score, limit
        found, _ = self._run(pyramid, size, None)
        scale = _scale(size, pyramid["c2"].device)
        return Proposals.stack(
            [
                Proposals(f["labels"] - 1, f["scores"].float(), f["boxes"] / scale, f["masks"][:, 0].float())
                for f in found
            ]
        )

    def losses(self, pyramid: Features, targets: Sequence[Target]) -> dict[str, Tensor]:
        size = targets[0].id_map.shape
        truths = []
        for target in targets:
            [index] = torch.nonzero((target.classes < self.things) & ~target.crowd, as_tuple=True)
            truths.append(
                {
                    "boxes": target.boxes[index] * _scale(size, index.device),
                    "labels": target.classes[index] + 1,
                    "masks": (target.id_map == index[:, None, None] + 1).to(torch.uint8),
                }
            )
        # torchvision computes losses in training mode only, which changes nothing else in these heads.
        was_training = self.training
        _, losses = self.train()._run(pyramid, size, truths)
        self.train(was_training)
        return {name.removeprefix("loss_"): loss for name, loss in losses.items()}

    def _run(
        self, pyramid: Features, size: tuple[int, ...], truths: list[dict[str, Tensor]] | None
    ) -> tuple[list[dict[str, Tensor]], dict[str, Tensor]]:
        # Anchors take the maps' type.
        pyramid = {name: level.float() for name, level in pyramid.items()}
        sizes = [(size[0], size[1])] * len(pyramid["c2"])
        images = ImageList(torch.empty(len(sizes), 0, *size), sizes)
        regions, rpn_losses = self.rpn(images, pyramid, truths)
        found, head_losses = self.heads(pyramid, regions, sizes, truths)
        return found, rpn_losses | head_losses


def _scale(size: tuple[int, ...], device: torch.device) -> Tensor:
    return torch.tensor([size[1], size[0]] * 2, device=device)
