"""Each architecture at a size that builds in a moment, with random weights."""

import numpy as np
import torch

from ioid.coco.categories import COCO_CATEGORIES
from ioid.images import InputSize
from ioid.models.cin import Cin
from ioid.models.config import (
    CinConfig,
    DetrConfig,
    ExtractorConfig,
    FusionConfig,
    InterestConfig,
    PanopticConfig,
    RcnnConfig,
    SelectorConfig,
)
from ioid.models.structures import Scene, SceneLabels, Target

CATEGORIES = [c for c in COCO_CATEGORIES if c.name in ("person", "car", "couch", "road", "grass-merged")]
SIZE = InputSize(64, 96)
LABELS = {"id2label": dict(enumerate(["grass-merged", "sofa", "N/A", "person", "road", "car"]))}


def rcnn():
    arguments = {"channels": [8, 8, 16, 16], "stem_width": 16}
    return ExtractorConfig(SIZE, RcnnConfig("resnet10t", arguments, None, 16, 16, 16, 7), None, None)


def detr(folder):
    from transformers import DetrForObjectDetection, Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    DetrForObjectDetection(_detr_config()).save_pretrained(folder / "detr")
    dino = Dinov2Config(hidden_size=24, num_hidden_layers=1, num_attention_heads=2, image_size=56, patch_size=14)
    Dinov2Model(dino).save_pretrained(folder / "dino")
    return ExtractorConfig(SIZE, None, DetrConfig(str(folder / "detr"), str(folder / "dino"), 1.0, 32, 4), None)


def panoptic(folder, kind):
    import transformers

    torch.manual_seed(0)
    if kind == "eomt":
        shape = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "num_blocks": 1}
        config = transformers.EomtConfig(**shape, image_size=96, num_queries=8, **LABELS)
    else:
        stages = [f"stage{number}" for number in range(1, 5)]
        backbone = transformers.SwinConfig(embed_dim=16, depths=[1] * 4, num_heads=[1] * 4, out_features=stages)
        widths = dict.fromkeys(["feature_size", "mask_feature_size", "hidden_dim", "dim_feedforward"], 32)
        config = transformers.Mask2FormerConfig(
            backbone_config=backbone, **widths, encoder_layers=1, decoder_layers=2, num_queries=8, **LABELS
        )
    transformers.AutoModelForUniversalSegmentation.from_config(config).save_pretrained(folder)
    return ExtractorConfig(SIZE, None, None, PanopticConfig(str(folder)))


def whole(extractor, interest="light", selector="set"):
    """Its thresholds are so low that even random weights find instances."""
    torch.manual_seed(0)
    fusion = FusionConfig(0.01, 6, 0.01, 2)
    return Cin(
        CinConfig(CATEGORIES, extractor, InterestConfig(interest, 16, 6), fusion, SelectorConfig(selector, 16), 0.2)
    )


def sample(seed):
    """A person and a car on grass, of which the person is of interest."""
    random = np.random.default_rng(seed)
    id_map = torch.full((64, 96), 3, dtype=torch.int16)
    boxes = []
    for number, left in enumerate(random.permutation([4, 52]).tolist(), 1):
        top = int(random.integers(4, 24))
        id_map[top : top + 32, left : left + 36] = number
        boxes.append([left / 96, top / 64, (left + 36) / 96, (top + 32) / 64])
    colours = torch.tensor([[0, 0, 0], [230, 30, 30], [30, 30, 230], [30, 200, 30]], dtype=torch.uint8)
    target = Target(
        id_map,
        torch.tensor([0, 1, 4]),
        torch.tensor([*boxes, [0, 0, 1, 1]]),
        torch.zeros(3, dtype=torch.bool),
        torch.tensor([True, False, False]),
        torch.tensor(True),
        torch.zeros(len(CATEGORIES)),
    )
    return target.pack() | {"image": colours[id_map.long()]}


def scene(seed, count, descriptor=8):
    """A scene without a batch axis. Instances of the first class are of interest, and the interest map shows it."""
    torch.manual_seed(seed)
    classes, id_map = torch.randint(len(CATEGORIES), (count,)), torch.zeros(112, 112, dtype=torch.uint8)
    edges = torch.linspace(0, 112, count + 1).long().tolist()
    for index in range(count):
        id_map[:, edges[index] : edges[index + 1]] = index + 1
    boxes = torch.tensor([[edges[i] / 112, 0, edges[i + 1] / 112, 1] for i in range(count)]).view(count, 4)
    wanted = (classes == 0).float()
    interest = (torch.cat([torch.zeros(1), wanted])[id_map.long()] * 255).byte()
    numbers = (torch.rand(count), boxes, boxes[:, 2] - boxes[:, 0], torch.rand(count, 3))
    found = Scene(id_map, interest, classes, *numbers, torch.randn(count, descriptor).half())
    return found, SceneLabels(torch.ones(count), wanted, wanted)


def _detr_config():
    from transformers import DetrConfig, TimmBackboneConfig

    backbone = TimmBackboneConfig(backbone="test_resnet", out_indices=[1, 2, 3, 4])
    layers = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    return DetrConfig(backbone_config=backbone, d_model=32, num_queries=10, **layers, **LABELS)
