import numpy as np
import pytest
import torch
from PIL import Image
from transformers import Dinov2Config, Dinov2Model

from ioid.errors import InputError
from ioid.experiments import maps
from ioid.models.cin import GRID

PHOTOS = [
    {"image_id": 9, "file_name": "000000000009.jpg", "image_url": "a/000000000009.jpg"},
    {"image_id": 4, "file_name": "trip/beach.day.jpg", "image_url": "a/trip/beach.day.jpg"},
]


def as_array(data):
    return np.frombuffer(data, np.uint8).reshape(GRID, GRID)


def spot():
    """A red patch in the upper right of a grey photo."""
    photo = Image.new("RGB", (168, 84), "grey")
    photo.paste("red", (112, 14, 140, 42))
    return photo


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def test_saliency_lies_where_the_photo_stands_out():
    values = as_array(maps.saliency_map(spot()))
    assert values[37, 84] > 200 > 20 > values[84, 37]


def test_attention_lies_on_the_patches_that_differ(tmp_path):
    torch.manual_seed(0)
    model = Dinov2Model(Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, initializer_range=0.2))
    torch.nn.init.zeros_(model.embeddings.position_embeddings)
    model.save_pretrained(tmp_path)
    values = as_array(maps.attention_map(maps.load_vit(str(tmp_path), torch.device("cpu")), spot(), 168))
    assert values.max() == 255
    assert values[37, 84] != values[84, 37] == values[37, 28] == values[100, 100]


@pytest.mark.parametrize("white", [np.uint8(255), np.uint16(65535), np.True_, np.full(3, 255, np.uint8)])
def test_a_map_of_any_size_and_depth_is_read(tmp_path, white):
    pixels = np.zeros((30, 50, *white.shape), white.dtype)
    pixels[:15, 25:] = white
    Image.fromarray(pixels).save(tmp_path / "map.png")
    assert as_array(maps.read_map(f"{tmp_path}/map.png"))[[20, 90]][:, [20, 90]].tolist() == [[0, 255], [0, 0]]


def test_a_damaged_map_is_named(tmp_path):
    (tmp_path / "9.png").write_text("not a picture")
    with pytest.raises(InputError, match=r"9\.png: not an image"):
        maps.read_map(f"{tmp_path}/9.png")


@pytest.mark.parametrize("names", [("000000000009.png", "val/beach.day.JPG"), ("9.png", "4.png")])
def test_maps_are_found_by_stem_or_image_id(tmp_path, names):
    touch(tmp_path, *names, "other.png")
    assert maps.find_maps(str(tmp_path), PHOTOS) == [f"{tmp_path}/{name}" for name in names]


@pytest.mark.parametrize(
    ("names", "more", "message"),
    [
        (["9.png"], [], "no map for 1 of 2 photos, such as trip/beach.day.jpg"),
        (["9.png", "9.jpg", "4.png"], [], "could be the map of 000000000009.jpg"),
        (["9.png", "4.png"], [PHOTOS[0] | {"image_url": "b/9.jpg"}], "could be the map of both"),
    ],
)
def test_a_missing_or_ambiguous_map_is_refused(tmp_path, names, more, message):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=message):
        maps.find_maps(str(tmp_path), PHOTOS + more)
