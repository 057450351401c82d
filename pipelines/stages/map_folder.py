"""A row of table 3 from another method's folder of interest maps, on which the selector is retrained."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tqdm import tqdm

from ioid.experiments.maps import find_maps, read_map
from ioid.experiments.variants import with_interest
from pipelines import dataset
from pipelines.experiments.inputs import METHODS, read_scenes
from pipelines.experiments.trials import Trial, publish, run_trials, vary
from pipelines.feed import READERS
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    assert stage.key
    examples = dataset.read_examples().select(["image_id", "file_name", "image_url"]).to_pylist()
    urls = find_maps(stage.params.experiments.map_folders[stage.key], examples)
    with ThreadPoolExecutor(READERS) as pool:
        maps = tqdm(pool.map(read_map, urls), "maps", len(urls), delay=2)
        table = vary(read_scenes(), with_interest, maps)
    # A stage's fingerprint leaves out the user's files, and a trial on other maps must not pass for this one.
    digest = hashlib.sha256(stage.fingerprint.encode())
    for scene in table["scene"]:
        digest.update(scene.as_buffer())
    trial = Trial(stage.key, stage.params.selection, table)
    methods = run_trials(replace(stage, fingerprint=digest.hexdigest()[:16]), [trial])
    publish(stage, methods, METHODS / "map_folders")
