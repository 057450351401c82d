"""Plain data parsed into frozen dataclasses, with unknown keys refused."""

from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from ioid.errors import InputError

T = TypeVar("T")


def parse(kind: type[T], values: Any, origin: object) -> T:
    """`origin` names the file in errors."""
    # Pydantic passes a config down to nested dataclasses, but refuses one for a dataclass itself.
    adapter = TypeAdapter(list[kind], config=ConfigDict(extra="forbid", allow_inf_nan=False))  # type: ignore[valid-type]
    try:
        return adapter.validate_python([values])[0]
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'][1:])) or 'the file'}: "
            + ("unknown key" if problem["type"] == "unexpected_keyword_argument" else problem["msg"])
            for problem in error.errors()
        ]
        raise InputError(f"{origin}: {'; '.join(problems).replace('Value error, ', '')}") from None
