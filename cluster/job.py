"""What a Ray job runs on the head: `dvc repro`, with DVC's state put on shared storage after each stage."""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path

from pipelines import environment, errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="*", metavar="STAGE", help="stages or dvc.yaml files (default: dvc.yaml)")
    parser.add_argument("-f", "--force", action="store_true", help="run stages even if nothing has changed")
    parser.add_argument("-s", "--single-item", action="store_true", help="leave out the stages that these depend on")


def repro(targets: list[str], *, force: bool, single_item: bool) -> None:
    from dvc.repo import Repo
    from dvc.repo.reproduce import collect_stages, get_active_graph, plan_repro

    from cluster.state import State, check_shared
    from pipelines.params import load_params

    params = load_params()
    check_shared(params)
    state = State.starting_here(params)
    state.load()
    with Repo() as repo:
        stages = collect_stages(repo, targets or ["dvc.yaml"])
        for stage in stages if single_item else plan_repro(get_active_graph(repo.index.graph), stages):
            if repo.reproduce(stage.addressing, single_item=True, force=force):
                state.save()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m cluster.job", description=__doc__)
    add_arguments(parser)
    args = parser.parse_args()
    environment.prepare()
    # Ray gives one folder to all jobs with the same files, so DVC gets a copy to write in.
    with errors.exiting("job"), tempfile.TemporaryDirectory(prefix="ioid-job-") as folder:
        project = shutil.copytree(".", Path(folder, "project"), ignore=shutil.ignore_patterns(".git", ".venv"))
        (project / ".dvc/config.local").write_text(f"[core]\nno_scm = true\nsite_cache_dir = {folder}/dvc\n")
        with contextlib.chdir(project):
            repro(args.targets, force=args.force, single_item=args.single_item)


if __name__ == "__main__":
    main()
