"""Run the pipeline, or batch inference, on a Ray cluster. The exit status is 0 only if the job succeeded."""

import argparse
import logging
import os
import sys

from cluster import job
from ioid.errors import InputError
from pipelines import batch, environment, errors


def repro(args: argparse.Namespace) -> bool:
    from cluster.state import State, check_shared
    from cluster.submit import Cluster
    from pipelines.params import load_params

    params = load_params()
    check_shared(params)
    cluster, state = Cluster(args.address), State.starting_here(params)
    if not state.exists():
        state.save()
    flags = ["--force"] * args.force + ["--single-item"] * args.single_item
    succeeded = cluster.follow(cluster.submit("cluster.job", [*flags, "--", *args.targets], args.env))
    state.load()
    print("dvc.lock and outputs/ now hold the stages that finished")
    return succeeded


def predict(args: argparse.Namespace) -> bool:
    from cluster.state import check_registry
    from cluster.submit import Cluster
    from pipelines import compute
    from pipelines.params import load_params

    load_params()  # The job reads its `ray` section, and a mistake is better told here.
    for path in args.paths:
        compute.refuse_local({"a PATH": path, "--out": args.out})
    if args.model and not args.model.startswith("models:/"):
        compute.refuse_local({"--model": args.model})
    else:
        check_registry()
    options = [f"--out={args.out}", f"--shard-size={args.shard_size}", *[f"--model={args.model}"] * bool(args.model)]
    cluster = Cluster(args.address)
    return cluster.follow(cluster.submit("pipelines.batch", ["predict", *options, "--", *args.paths], args.env))


def fetch(args: argparse.Namespace) -> bool:
    from cluster.state import State
    from pipelines.params import load_params

    state = State.starting_here(load_params())
    found = state.exists()
    state.load()
    if not found:
        raise InputError("no job has started from this params.yaml and dvc.lock")
    print("dvc.lock and outputs/ now hold the stages that finished")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cluster", description=__doc__)
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument(
        "--address",
        default=os.environ.get("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265"),
        help="Ray's job server (default: $RAY_API_SERVER_ADDRESS, or http://127.0.0.1:8265)",
    )
    common.add_argument("--env", action="append", default=[], metavar="NAME", help="give this variable to the job")
    commands = parser.add_subparsers(required=True, dest="command")
    job.add_arguments(commands.add_parser("repro", parents=[common], help="run DVC stages, and fetch their outputs"))
    batch.add_predict_arguments(commands.add_parser("predict", parents=[common], help="run a model on a bucket"))
    commands.add_parser("fetch", help="fetch the outputs of a job that was not followed to its end")
    args = parser.parse_args()
    environment.prepare()
    logging.disable(logging.INFO)
    with errors.exiting(args.command):
        sys.exit(0 if {"repro": repro, "predict": predict, "fetch": fetch}[args.command](args) else 1)


if __name__ == "__main__":
    main()
