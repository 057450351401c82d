"""A row of table 5 from another system's COCO results file."""

from ioid.experiments.baselines import from_results
from pipelines import dataset
from pipelines.experiments.inputs import METHODS, labelled_rows
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    assert stage.key
    url, examples = stage.params.experiments.results_files[stage.key], labelled_rows(dataset.read_examples(), "test")
    method = from_results(url, examples, dataset.read_categories())
    method.write(METHODS / "results_files" / stage.key)
    stage.report(method.summary())
