"""Pull a model from the registry, and write its predictions for every image of every source as Parquet."""

import mlflow

from ioid import registry, storage
from pipelines import dataset, inference
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    mlflow.set_tracking_uri(stage.run.uri)
    # The alias is resolved once, so that a promotion during the job cannot mix two models.
    model = inference.Model.pin(f"models:/{stage.params.registry.name}@{registry.CHAMPION}")
    examples, root = dataset.read_examples(), storage.join(storage.absolute(stage.params.ray.storage), "predictions")
    folder = inference.folder_for(root, model, examples)
    stage.run.log_params({"model": model.uri, "predictions": folder})
    manifest = inference.predict_all(stage.params.ray, model, examples, folder)
    storage.write_json(stage.out / "manifest.json", manifest, indent=True)
    stage.report({"images": manifest["images"], "errors": manifest["errors"]})
    print(f"predictions of {model.uri} are in {folder}")
