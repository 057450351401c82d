"""`python -m pipelines STAGE [KEY]` runs `pipelines/stages/STAGE.py`, tracked in MLflow."""

import argparse
import importlib
import sys

from ioid import runtime
from ioid.errors import InputError
from pipelines import environment


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pipelines", description=__doc__)
    parser.add_argument("stage")
    parser.add_argument("key", nargs="?", help="the item of a `foreach` stage")
    args = parser.parse_args()
    environment.prepare()
    from pipelines.stage import open_stage

    try:
        with open_stage(args.stage, args.key) as stage:
            with runtime.loading():
                module = importlib.import_module(f"pipelines.stages.{args.stage}")
            module.run(stage)
    except InputError as error:
        sys.exit(f"{args.stage}: error: {error}")


if __name__ == "__main__":
    main()
