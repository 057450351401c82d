import pytest

from ioid.coco.annotations import read_annotations
from ioid.coco.captions import read_captions
from ioid.errors import InputError
from tests.coco_files import documents, write

SCENES = [([], ["First\nline."]), ([], [f"Second {n}" for n in range(7)] + [" "]), ([], [])]


def read(folder, annotations, captions):
    files = write(folder, annotations, captions)
    return read_captions(files[1], read_annotations(files[0])).to_pydict()


def test_any_number_of_captions_is_kept_as_written(tmp_path):
    found = read(tmp_path, *documents(SCENES))
    assert (found["image"], found["text"][0]) == ([0] + [1] * 7, "First\nline.")


@pytest.mark.parametrize(
    "name",
    ["photo{}.jpg", "images\\1\\0a1b2c3d-photo{}.jpg", "photo{}_jpg.rf.9f86d081884c7d65.jpg", "task/Photo{}.JPG"],
    ids=["CVAT", "Label Studio", "Roboflow", "folder"],
)
def test_an_export_that_renumbers_images_is_matched_by_file_name(tmp_path, name):
    annotations, captions = documents(SCENES)
    for image in annotations["images"]:
        image.update(id=3 - image["id"], file_name=name.format(image["id"]))
    assert read(tmp_path, annotations, captions)["image"] == [0] + [1] * 7


def test_a_name_that_fits_two_images_is_refused(tmp_path):
    annotations, captions = documents(SCENES)
    for image, name in zip(annotations["images"], ["a/photo1.jpg", "b/photo1.jpg", "photo3.jpg"], strict=True):
        image["file_name"] = name
    with pytest.raises(InputError, match=r"'photo1\.jpg' fits several images"):
        read(tmp_path, annotations, captions)


def test_a_caption_of_an_absent_image_is_left_out_with_a_warning(tmp_path):
    annotations, captions = documents(SCENES)
    del annotations["images"][0]
    with pytest.warns(UserWarning, match="left out 1 captions .* such as image 1"):
        assert read(tmp_path, annotations, captions)["image"] == [0] * 7


def test_captions_of_another_dataset_are_refused(tmp_path):
    annotations, captions = documents(SCENES)
    for image in captions["images"]:
        image["file_name"] = f"other{image['id']}.jpg"
    with pytest.raises(InputError, match="no caption is of an image in"):
        read(tmp_path, annotations, captions)
