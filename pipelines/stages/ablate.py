"""Tables 2 and 3: the pipeline's own selector and recipe, retrained on other instances and other interest maps."""

from collections.abc import Iterator

from ioid import tables
from ioid.experiments.maps import centre_map
from ioid.experiments.variants import with_categories, with_interest
from ioid.scenes import SCENES
from pipelines import dataset
from pipelines.experiments.inputs import MAPS, METHODS, VARIANTS, kind_ids, read_scenes
from pipelines.experiments.trials import Trial, publish, run_trials, vary
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    publish(stage, run_trials(stage, _trials(stage)), METHODS / "ablations")


def _trials(stage: Stage) -> Iterator[Trial]:
    """One at a time, since each holds a copy of the scenes."""
    params, table, categories = stage.params.selection, read_scenes(), dataset.read_categories()
    for name in ("things", "stuff"):
        ids = kind_ids(categories, things=name == "things")
        yield Trial(name, params, vary(table, with_categories, [ids] * len(table)))
    yield Trial("truth", params, tables.read_table(VARIANTS / "true_scenes.parquet", SCENES))
    yield Trial("centre", params, vary(table, with_interest, [centre_map()] * len(table)))
    for name in ["saliency", *(["attention"] if stage.params.experiments.attention else [])]:
        found = tables.read_table(VARIANTS / "maps.parquet", MAPS, [name])[name]
        yield Trial(name, params, vary(table, with_interest, (value.as_py() for value in found)))
