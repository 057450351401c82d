"""What the stages of `pipelines/experiments/dvc.yaml` share."""
