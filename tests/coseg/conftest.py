import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from ioid.coseg.settings import Weights
from ioid.coseg.vgg import BLOCKS, FC6


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The three real architectures, small and random."""
    from transformers import Dinov2Config, Dinov2Model, SamConfig, SamModel

    root = tmp_path_factory.mktemp("weights")
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=48, num_attention_heads=12, mlp_ratio=1)).save_pretrained(root / "dino")
    vision = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 1, "global_attn_indexes": [1]}
    vision |= {"output_channels": 32, "num_pos_feats": 16, "mlp_dim": 16, "initializer_range": 0.2}
    decoder = {"hidden_size": 32, "mlp_dim": 16, "num_attention_heads": 1, "iou_head_hidden_dim": 8}
    config = SamConfig(vision_config=vision, prompt_encoder_config={"hidden_size": 32}, mask_decoder_config=decoder)
    sam = SamModel(config)
    for name, parameter in sam.named_parameters():
        if "pos" in name or "mask_decoder" in name:
            parameter.data += 0.2 * torch.randn_like(parameter)
    sam.save_pretrained(root / "sam")
    shapes = {f"features.{number}": (4, 4 if number else 3, 3, 3) for block in BLOCKS for number in block}
    tensors = {}
    for name, shape in (shapes | {FC6: (16, 4, 7, 7)}).items():
        tensors[f"{name}.weight"] = (torch.randn(shape) + 0.1) * (1.5 / np.prod(shape[1:])) ** 0.5
        tensors[f"{name}.bias"] = torch.full(shape[:1], 0.05)
    (root / "vgg").mkdir()
    (root / "vgg/config.json").write_text("{}")
    save_file(tensors, root / "vgg/model.safetensors")
    return Weights(*(str(root / name) for name in ("dino", "dino", "sam", "vgg")))


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setenv("IOID_PRECISION", "float32")


@pytest.fixture
def folder(tmp_path):
    """Three photos of a red 40 x 30 block on grey, named 1.png to 3.png, with its left edge at 10, 20 and 30."""
    (tmp_path / "group").mkdir()
    for number in (1, 2, 3):
        pixels = np.full((72, 96, 3), 120, np.uint8)
        pixels[20:50, 10 * number : 10 * number + 40] = (220, 30, 30)
        Image.fromarray(pixels).save(tmp_path / f"group/{number}.png")
    return tmp_path / "group"
