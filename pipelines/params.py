"""`params.yaml`, parsed into typed objects. Each section's class stands next to the code that it configures."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from ruamel.yaml import YAML, YAMLError

from ioid import storage
from ioid.errors import InputError

PARAMS_FILE = Path("params.yaml")


@dataclass(frozen=True)
class RayParams:
    storage: str


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Params:
    profile: str
    ray: RayParams


def load_params(path: Path = PARAMS_FILE) -> Params:
    try:
        return TypeAdapter(Params).validate_python(YAML(typ="safe").load(storage.read_bytes(path)))
    except YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {error}") from None
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc']))}: "
            + ("unknown key" if problem["type"] == "unexpected_keyword_argument" else problem["msg"])
            for problem in error.errors()
        ]
        raise InputError(f"{path}: {'; '.join(problems)}") from None
