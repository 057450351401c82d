"""Typed columns from the lists of objects in a JSON file, with errors that name the entry at fault."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ioid.errors import InputError

_NOT_CONVERTIBLE = (pa.ArrowException, OverflowError, UnicodeError)
_EXPECTED = {
    pa.int32(): "a whole number",
    pa.int64(): "a whole number",
    pa.float64(): "a number",
    pa.bool_(): "true, false, 1 or 0",
    pa.string(): "text",
    pa.list_(pa.float64()): "a list of numbers",
}


@dataclass(frozen=True)
class Records:
    url: str
    entries: list[dict[str, Any]]
    path: Callable[[int], str]
    """Where an entry stands in the file, such as `annotations[3]`."""

    @classmethod
    def under(cls, url: str, document: Any, key: str) -> "Records":
        if not isinstance(document, dict) or not isinstance(document.get(key), list):
            raise InputError(f'{url}: not a COCO file: it has no list named "{key}"')
        return cls(url, document[key], lambda row: f"{key}[{row}]")

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.url}: {self.path(row)}: {problem}")

    def refuse(self, wrong: np.ndarray, key: str, problem: str) -> None:
        """Raise for the first entry that is `wrong`, showing its `key`."""
        if wrong.any():
            row = int(wrong.argmax())
            raise self.error(row, f"{key} {self.entries[row].get(key)!r:.80} {problem}")

    def values(self, key: str) -> list[Any]:
        try:
            return [entry.get(key) for entry in self.entries]
        except AttributeError:
            row = next(row for row, entry in enumerate(self.entries) if not isinstance(entry, dict))
            raise self.error(row, "is not an object") from None

    def column(self, key: str, type: pa.DataType, *, required: bool = True) -> pa.Array:
        """`key` of every entry. 7, 7.0 and "7" are the same number."""
        values = self.values(key)
        try:
            column = pa.array(values).cast(type)
        except _NOT_CONVERTIBLE:
            column = pa.array([self._convert(row, key, type) for row in range(len(values))], type)
        if required and column.null_count:
            raise self.error(pc.index(column.is_null(), True).as_py(), f'"{key}" is missing')
        return column

    def _convert(self, row: int, key: str, type: pa.DataType) -> Any:
        value = self.entries[row].get(key)
        try:
            return pa.scalar(value).cast(type).as_py()
        except _NOT_CONVERTIBLE:
            raise self.error(row, f"{key} {value!r:.80} is not {_EXPECTED[type]}") from None
