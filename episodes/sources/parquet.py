"""Hugging Face's layout: parquet files with the images inside, as `SPLIT-*.parquet` or `SPLIT/*.parquet`."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from episodes.cards import all_cards
from episodes.errors import InputError, some_of
from episodes.reading.cells import as_cell, parquet
from episodes.reading.decode import MOST_MEASURED, measure_levels, needs_levels
from episodes.reading.labels import MISSING, choose_labels, plain
from episodes.reading.names import split_code, split_named
from episodes.reading.walk import image_files, is_litter
from episodes.source import SIZE_SAMPLE, Source, number_classes, usual_shape
from episodes.store import NO_SPLIT

LAYOUT = "Hugging Face's *.parquet"


def files(path: Path) -> list[str]:
    """Return none for parquet files without images in them, which are label tables or something else."""
    found = [path] if path.suffix == ".parquet" and path.is_file() else sorted(path.glob("*.parquet"))
    for folder in sorted(path.iterdir()) if path.is_dir() else []:
        found += sorted(folder.glob("*.parquet")) if split_named(folder.name) != NO_SPLIT else []
    found = [file for file in found if not is_litter(file.name)]
    if not found or (path.is_dir() and sum(1 for _ in islice(image_files(path), 10)) == 10):  # more than a README's
        return []
    return list(map(str, found)) if _image_columns(parquet(found[0]).read_schema(found[0])) else []


def read(path: Path, files: list[str], label_column: str | None = None) -> Source:
    schema = parquet(path).read_schema(files[0])
    columns = _image_columns(schema)
    if len(columns := [name for name in columns if plain(name) in ("image", "img")] or columns) > 1:
        raise InputError(f"{files[0]} has the image columns {some_of(columns)}; keep one.")
    features = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {}).get("features", {})
    names = {name: about["names"] for name, about in features.items() if isinstance(about, dict) and "names" in about}
    if set(names.get("label", ())) == all_cards()["miniimagenet"].class_names:
        # Its train and validation parts are the benchmark's 60,000 images. Its test part is other images.
        files = [file for file in files if _split(file) != split_code("test")]
    simple = [field.name for field in schema if not field.type.num_fields and "binary" not in str(field.type)]
    tables = [parquet(path).read_table(file, columns=simple).to_pydict() for file in files]
    cells = {name: [_cell(value, names.get(name)) for table in tables for value in table[name]] for name in simple}
    labels, _ = choose_labels(path, cells, label_column)
    counts = [parquet(path).read_metadata(file).num_rows for file in files]
    sample = list(islice(_images(files, columns[0]), SIZE_SAMPLE))
    if any(map(needs_levels, sample)):
        sample = list(islice(_images(files, columns[0]), 0, None, 1 + sum(counts) // MOST_MEASURED))
    return Source(
        _images(files, columns[0]),
        *number_classes("" if label in MISSING else label for label in labels),
        np.repeat(list(map(_split, files)), counts),
        *usual_shape(sample, _images(files, columns[0])),
        named=bool(names) or not all(label.lstrip("-").isdigit() for label in labels if label),
        levels=measure_levels(sample),
    )


def _image_columns(schema: Any) -> list[str]:
    return [field.name for field in schema if "binary" in str(field.type) and "list" not in str(field.type)]


def _cell(value: Any, names: list[str] | None) -> str:
    return names[value] if names and value is not None and value >= 0 else as_cell(value)


def _split(file: str) -> int:
    own = split_named(Path(file).stem)
    return split_named(Path(file).parent.name) if own == NO_SPLIT else own


def _images(files: list[str], column: str) -> Iterator[bytes]:
    for file in files:
        with parquet(Path(file)).ParquetFile(file) as table:
            for batch in table.iter_batches(256, columns=[column]):
                for image in batch[column].to_pylist():
                    yield (image["bytes"] if isinstance(image, dict) else image) or b""
