"""Pull a model from the registry, and write its predictions for every image of every source as Parquet."""

import tempfile

import mlflow

from ioid import registry, storage
from pipelines import compute, dataset, inference
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    mlflow.set_tracking_uri(stage.run.uri)
    # The alias is resolved once, so that a promotion during the job cannot mix two models.
    version = stage.run.client.get_model_version_by_alias(stage.params.registry.name, registry.CHAMPION)
    uri, examples = f"models:/{version.name}/{version.version}", dataset.read_examples()
    root = storage.join(storage.absolute(stage.params.ray.storage), "predictions")
    with tempfile.TemporaryDirectory() as temporary, compute.connect(stage.params.ray):
        compute.require_shared(dataset.locations(examples, root))
        model = registry.download(uri, temporary)
        manifest = inference.predict_all(stage.params.ray, model, f"{uri} from run {version.run_id}", examples, root)
    storage.write_json(stage.out / "manifest.json", manifest, indent=True)
    stage.run.log_params({"model": uri, "predictions": manifest["folder"]})
    stage.report({"images": manifest["images"], "errors": manifest["errors"]})
    print(f"predictions of {uri} are in {manifest['folder']}")
