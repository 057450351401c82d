"""The methods of table 5 that train nothing: keeping whole categories, and another system's results file."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from tqdm import tqdm

from ioid import samples, storage
from ioid.coco.categories import Category
from ioid.evaluation.results_file import Results
from ioid.experiments import variants
from ioid.experiments.verdicts import Method, judge_scene, judge_segments
from ioid.samples import Row


def frequent_things(interesting: Iterable[int], categories: Sequence[Category]) -> set[int]:
    """The half of the thing categories that occur most among `interesting`, the training split's categories."""
    uses = Counter(interesting)
    things = sorted((category.id for category in categories if category.isthing), key=lambda id: -uses[id])
    return set(things[: -(-len(things) // 2)])


def keep_categories(
    rows: Sequence[Row],
    examples: Sequence[Row],
    categories: Sequence[Category],
    extracted: Collection[int],
    kept: Collection[int],
) -> Method:
    """Every instance of the categories `kept`, from an extractor that knows the categories `extracted`."""
    verdicts = []
    for whole, example in zip(rows, examples, strict=True):
        row = variants.with_categories(whole, extracted)
        selected = [instance["category_id"] in kept for instance in row["instances"]]
        verdicts.append(judge_scene(row, example, selected, categories))
    return Method(verdicts, {})


def from_results(url: storage.Location, examples: Sequence[Row], categories: Sequence[Category]) -> Method:
    """A COCO results list under the dataset's category ids. Entries for other images than `examples` are ignored."""
    results, things = Results(url), {category.id for category in categories if category.isthing}
    results.require_categories([category.id for category in categories], "the dataset")
    verdicts = []
    for example, rows in zip(
        tqdm(examples, unit="image", delay=2), results.by_image(examples, "the test split"), strict=True
    ):
        if not samples.has_stuff(example):
            rows = [row for row in rows if results.category_ids[row] in things]
        found = results.segments(rows, example["height"], example["width"])
        verdicts.append(judge_segments(example, found, results.selected[rows]))
    return Method(verdicts, {})
