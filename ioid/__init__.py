"""Instance of interest detection: `ioid.load()("photo.jpg")`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ioid.coseg.api import cosegment
    from ioid.errors import InputError
    from ioid.loading import load
    from ioid.results import Failure, Instances

__all__ = ["Failure", "InputError", "Instances", "cosegment", "load"]

_HOMES = {
    "Failure": "ioid.results",
    "InputError": "ioid.errors",
    "Instances": "ioid.results",
    "cosegment": "ioid.coseg.api",
    "load": "ioid.loading",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `ioid --help` and the labeller never wait for torch."""
    if name not in _HOMES:
        raise AttributeError(f"module 'ioid' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
