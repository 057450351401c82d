"""`python -m pipelines.profiles [NAME]` writes the profile NAME into `params.yaml`, and checks that file."""

import argparse
import io
import sys
import time
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from ioid import storage
from ioid.errors import InputError
from pipelines.params import PARAMS_FILE, load_params, read_yaml

PROFILES = Path("profiles")
BASE = "demo"
REPLACED_WHOLE = {"sources", "backbone_args"}
"""Mappings whose keys are the user's own, which an overlay replaces and does not add to."""


def render(name: str) -> bytes:
    """The text of `params.yaml` for a profile. A profile overlays the one that it `extends`, or else the demo."""
    yaml, text = YAML(), io.BytesIO()
    yaml.width = 200
    yaml.indent(sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda r, _: r.represent_scalar("tag:yaml.org,2002:null", "null"))
    yaml.dump(_values(name, yaml), text)
    return text.getvalue()


def apply(name: str) -> None:
    """Nothing changes if `params.yaml` is already of this profile. Edits to another one are saved beside it."""
    text = render(name)
    if PARAMS_FILE.exists():
        current = read_yaml(PARAMS_FILE)
        previous = current.get("profile") if isinstance(current, dict) else None
        if previous == name:
            if current != YAML(typ="safe").load(text):
                print(f"{PARAMS_FILE} differs from the profile {name}, and is used; delete it to start afresh")
            return
        if previous not in names() or current != YAML(typ="safe").load(render(previous)):
            backup = PARAMS_FILE.rename(f"params.{time.strftime('%Y%m%d-%H%M%S')}.bak")
            print(f"your edits to {PARAMS_FILE} are saved in {backup}")
    storage.write_bytes(PARAMS_FILE, text)


def names() -> list[str]:
    return sorted(file.stem for file in PROFILES.glob("*.yaml"))


def _values(name: str, yaml: YAML) -> Any:
    if name not in names():
        raise InputError(f"there is no profile {name!r}; {PROFILES} has {', '.join(names())}")
    read_yaml(PROFILES / f"{name}.yaml")  # for its message, if the file is malformed
    values = yaml.load(PROFILES / f"{name}.yaml")
    return values if name == BASE else _overlay(_values(values.pop("extends", BASE), yaml), {**values, "profile": name})


def _overlay(base: Any, changes: Any) -> Any:
    for key, value in changes.items():
        merges = isinstance(value, dict) and isinstance(base.get(key), dict) and key not in REPLACED_WHOLE
        base[key] = _overlay(base[key], value) if merges else value
    return base


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m pipelines.profiles", description=__doc__)
    parser.add_argument("name", nargs="?")
    try:
        if name := parser.parse_args().name:
            apply(name)
        print(f"profile: {load_params().profile}")
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
