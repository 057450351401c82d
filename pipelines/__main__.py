"""`python -m pipelines STAGE [KEY]` runs `pipelines/stages/STAGE.py`, tracked in MLflow."""

import argparse
import importlib

from ioid import runtime
from pipelines import environment, errors


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pipelines", description=__doc__)
    parser.add_argument("stage")
    parser.add_argument("key", nargs="?", help="the item of a `foreach` stage")
    args = parser.parse_args()
    environment.prepare()
    from pipelines.stage import open_stage

    with errors.exiting(args.stage), open_stage(args.stage, args.key) as stage:
        with runtime.loading():
            module = importlib.import_module(f"pipelines.stages.{args.stage}")
        module.run(stage)


if __name__ == "__main__":
    main()
