import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from ioid.errors import InputError
from ioid.models.cin import load_weights, own_weights
from ioid.models.interest import GlobalAttention, LocalAttention, interest_losses
from ioid.models.label_ids import label_matrix
from ioid.models.structures import Target
from tests import tiny_models
from tests.tiny_models import CATEGORIES, sample

EXTRACTORS = {
    "rcnn": lambda folder: tiny_models.rcnn(),
    "detr": tiny_models.detr,
    "eomt": lambda folder: tiny_models.panoptic(folder, "eomt"),
    "mask2former": lambda folder: tiny_models.panoptic(folder, "mask2former"),
}


def pixels(*seeds):
    return torch.stack([sample(seed)["image"] for seed in seeds]).permute(0, 3, 1, 2)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", EXTRACTORS)
def test_each_extractor_feeds_interest_and_selection(name, precision, tmp_path, monkeypatch):
    monkeypatch.setenv("IOID_PRECISION", precision)
    cin = tiny_models.whole(EXTRACTORS[name](tmp_path), "attention").place(torch.device("cpu")).eval()
    with torch.no_grad():
        id_map, scene, interest = cin(pixels(0, 1))
    assert id_map.shape == (2, 32, 48)
    assert interest.shape == scene.classes.shape
    assert torch.equal(interest > 0, scene.valid)
    for ids, valid in zip(id_map, scene.valid, strict=True):
        assert set(ids.unique().tolist()) - {0} == set((valid.nonzero()[:, 0] + 1).tolist())
    assert not any(".frozen." in name for name in own_weights(cin))


def test_a_panoptic_models_queries_become_instances_of_the_right_categories(tmp_path):
    cin = tiny_models.whole(tiny_models.panoptic(tmp_path, "eomt")).eval()
    features = cin.encode(pixels(0))
    labels, masks = torch.zeros_like(features["labels"]), torch.full_like(features["masks"], -20)
    labels[..., -1], labels[0, 0, 1], labels[0, 1, 0] = 10, 20, 20  # a "sofa", and grass
    masks[0, 0, :, :6], masks[0, 1, :, 6:] = 20, 20
    _, scene = cin.describe(features | {"labels": labels, "masks": masks}, (64, 96))
    assert [CATEGORIES[index].name for index in scene.classes[scene.valid]] == ["couch", "grass-merged"]
    assert scene.areas[scene.valid].tolist() == pytest.approx([0.25, 0.75], abs=0.03)


def test_things_that_a_frozen_model_cannot_detect_are_refused():
    with pytest.raises(InputError, match=r"some/model .* \['car', 'couch'\]"):
        label_matrix({0: "tumour", 1: "person"}, CATEGORIES, "some/model")


def test_the_attention_network_has_two_global_and_two_local_cells_and_a_loss_on_each_output():
    cin = tiny_models.whole(tiny_models.rcnn(), "attention")
    kinds = [type(cell.attention) for cell in cin.interest.cells]
    assert kinds[:4] == [GlobalAttention, GlobalAttention, LocalAttention, LocalAttention]
    losses = interest_losses(cin.interest(cin.extractor.encode(pixels(0))), [Target.unpack(sample(0))])
    sum(losses.values()).backward()
    assert len(losses) == 5
    assert all(parameter.grad.any() for parameter in cin.interest.parameters() if parameter.dim() > 1)


def test_stuff_that_a_source_lacks_is_left_out_of_the_interest_loss():
    target = Target.unpack(sample(0))
    target = replace(target, id_map=target.id_map % 3, has_stuff=torch.tensor(False))
    logits = torch.zeros(1, 1, 64, 96, requires_grad=True)
    sum(interest_losses([logits], [target]).values()).backward()
    assert torch.equal(logits.grad[0, 0] != 0, target.id_map > 0)


def test_weights_of_another_architecture_are_refused():
    light, attention = (tiny_models.whole(tiny_models.rcnn(), kind) for kind in ("light", "attention"))
    with pytest.raises(InputError, match="do not fit the architecture"):
        load_weights(light, own_weights(attention))


def test_models_and_training_import_on_a_bare_gpu_machine():
    absent = ["dvc", "fsspec", "mlflow", "orjson", "pipelines", "pyarrow", "pycocotools", "pydantic", "ray"]
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import ioid.training.loop, ioid.models.things"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
