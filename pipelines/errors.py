"""Failures that the user can mend, told in a line and not in a traceback."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from ioid.errors import InputError

SERVICES = {"botocore": "the store", "mlflow": "MLflow", "dvc": "DVC"}
AGAIN = "Finished work is kept: run the same command again to resume"


def input_error_in(error: BaseException) -> InputError | None:
    """The `InputError` of a worker, from among the tracebacks that Ray wraps it in."""
    error = getattr(error, "controller_failure", error)
    if found := re.search(r"^ioid\.errors\.InputError: (.+)$", str(error), re.MULTILINE):
        return InputError(found[1])
    return error if isinstance(error, InputError) else None


def last_line(error: BaseException) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1]


@contextmanager
def from_workers() -> Iterator[None]:
    """Unwrap what Ray raises for bad input, a store that is away, or workers that keep dying."""
    try:
        yield
    except Exception as error:
        if plain := input_error_in(error):
            raise plain from None
        if found := re.search(r"^(botocore|mlflow)\.exceptions\.\w+: (.+)$", str(error), re.MULTILINE):
            raise InputError(f"{SERVICES[found[1]]} failed: {found[2]}. {AGAIN}") from None
        if re.search(
            r"The actor (died|.*is unavailable|is not schedulable)|worker group startup timed out", str(error)
        ):
            raise InputError(f"the workers kept failing: {error}\n{AGAIN}") from None
        raise


@contextmanager
def exiting(command: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"{command}: error: {error}")
    except Exception as error:
        # Told by module, since these libraries take seconds to import.
        if service := SERVICES.get(type(error).__module__.partition(".")[0]):
            cause = f" ({last_line(error.__cause__)})" if error.__cause__ else ""
            sys.exit(f"{command}: error: {service}: {error}{cause}. {AGAIN}")
        raise
