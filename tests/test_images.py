import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ioid import images
from ioid.errors import InputError

COLOURS = np.random.default_rng(0).integers(0, 6, (12, 20, 3), np.uint8) * 51
PHOTO = Image.fromarray(COLOURS)
GREY = PHOTO.convert("L")
UNDO = {
    2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE", 6: "ROTATE_90", 7: "TRANSVERSE",
    8: "ROTATE_270",
}  # fmt: skip


def saved(image, format, **options):
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


def decode(data):
    return np.asarray(images.to_rgb(images.open_image(data)))


@pytest.mark.parametrize(
    ("data", "plain"),
    [
        pytest.param(saved(GREY, "PNG"), GREY, id="grey"),
        pytest.param(saved(GREY.convert("LA"), "PNG"), GREY, id="grey with alpha"),
        pytest.param(saved(Image.fromarray(np.asarray(GREY) * np.uint16(257)), "PNG"), GREY, id="16-bit"),
        pytest.param(saved(Image.fromarray(np.asarray(GREY) / np.float32(255)), "TIFF"), GREY, id="float"),
        pytest.param(saved(PHOTO.convert("CMYK"), "TIFF"), PHOTO, id="cmyk"),
        pytest.param(saved(PHOTO.convert("P"), "PNG"), PHOTO, id="palette"),
        pytest.param(saved(PHOTO.convert("RGBA"), "PNG"), PHOTO, id="alpha"),
        pytest.param(saved(PHOTO, "WEBP", lossless=True), PHOTO, id="webp"),
        pytest.param(saved(Image.new("RGBA", (2, 2)), "PNG"), Image.new("L", (2, 2), 255), id="transparent"),
    ],
)
def test_a_photo_decodes_as_its_plain_copy_does(data, plain):
    assert np.array_equal(decode(data), np.asarray(plain.convert("RGB")))


@pytest.mark.parametrize("orientation", UNDO)
def test_exif_rotation_is_applied(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = saved(PHOTO.transpose(Image.Transpose[UNDO[orientation]]), "PNG", exif=exif)
    assert images.upright_size(images.open_image(data)) == PHOTO.size
    assert np.array_equal(decode(data), COLOURS)


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "GIF", "BMP"]), st.floats(0, 0.8))
def test_a_truncated_file_is_an_input_error(format, share):
    data = saved(PHOTO.resize((80, 60)), format)
    with pytest.raises(InputError):
        decode(data[: int(len(data) * share)])


@pytest.mark.parametrize("side", [11_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    data = saved(PHOTO, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    with pytest.raises(InputError, match="limit of 120,000,000 pixels"):
        images.open_image(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


@given(st.integers(1, 20_000), st.integers(1, 20_000))
def test_any_photo_fits_the_networks_size(width, height):
    size = images.InputSize(480, 640).fit((width, height))
    assert all(side > 0 and side % 32 == 0 for side in size)
    assert min(size) == 480 or max(size) == 640
    assert min(size) <= 480
    assert max(size) <= 640
