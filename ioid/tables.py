"""Parquet tables with a declared schema and a format version."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.parquet as pq

from ioid import storage
from ioid.errors import InputError

FORMAT_KEY = b"ioid.format"


def declare(name: str, version: int, fields: Sequence[tuple[str, pa.DataType]]) -> pa.Schema:
    """A schema that carries its format's name and version into every file written with it."""
    return pa.schema(fields, metadata={FORMAT_KEY: f"{name}/{version}"})


def write_table(url: storage.Location, table: pa.Table, schema: pa.Schema) -> None:
    with storage.writing(url) as file:
        pq.write_table(table.select(schema.names).cast(schema), file, compression="zstd")


def read_table(url: storage.Location, schema: pa.Schema, columns: list[str] | None = None) -> pa.Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(storage.read_bytes(url)))
    except pa.ArrowInvalid as error:
        raise InputError(f"{url}: not a Parquet file: {error}") from None
    found, wanted = (file.schema_arrow.metadata or {}).get(FORMAT_KEY, b"unknown"), schema.metadata[FORMAT_KEY]
    if found != wanted:
        raise InputError(f"{url}: its format is {found.decode()}, not {wanted.decode()}")
    return file.read(columns)
