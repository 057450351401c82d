import tomllib

from ioid.cli import main
from ioid.coco.categories import Category
from tests.coco_files import documents, thing, write


def test_prints_a_lexicon_file_for_the_categories_that_coco_lacks(tmp_path, capsys):
    categories = [Category(1, 'Zorb "XL"', True), Category(2, "dog", True)]
    scenes = 3 * [([thing('Zorb "XL"', 0, 0, 9, 9)], ["A sphere"]), ([thing("dog", 0, 0, 9, 9)], ["A dog"])]
    annotations, captions = write(tmp_path, *documents(scenes, categories=categories))
    assert main(["lexicon", str(annotations), "--captions", str(captions)]) == 0
    printed = capsys.readouterr().out
    assert tomllib.loads(printed) == {"version": 1, "names": {'zorb "xl"': ""}}
    assert "unknown: sphere" in printed
