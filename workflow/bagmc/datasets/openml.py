"""Datasets from OpenML, by id. A plug-in of the download job."""

import shutil
from http.client import HTTPException
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import issparse
from sklearn.datasets import fetch_openml

from bagmc.datasets.downloads import RETRIES, placed_by_hand
from bagmc.errors import InputError
from bagmc.io.formats.parquet import TARGET_KEY
from bagmc.io.limits import check_shape


def copy_openml(number: int, cache: Path, output: Path) -> None:
    """Copy an ARFF file that was put in place by hand, or else write the dataset as Parquet."""
    if placed := placed_by_hand(number, cache):
        shutil.copyfile(placed, output)
        return
    print(f"progress: fetching OpenML dataset {number}", flush=True)
    try:
        frame, targets = _fetch(number, cache)
    except InputError:  # It is a ValueError too.
        raise
    except (OSError, HTTPException, ValueError) as error:
        place = cache / f"openml-{number}.arff"
        raise InputError(
            f"Cannot fetch OpenML dataset {number} ({error}). Get its ARFF file from "
            f"https://www.openml.org/d/{number}, save it as {place}, give the dataset a "
            "`target`, and run again."
        ) from None
    table = pa.Table.from_pandas(frame, preserve_index=False)
    metadata = {TARGET_KEY: targets[0]} if len(targets) == 1 else {}
    pq.write_table(table.replace_schema_metadata(metadata), output)


def _fetch(number: int, cache: Path) -> tuple[pd.DataFrame, list[str]]:
    """Return all columns but those that OpenML marks as identifiers or to be ignored."""
    # With pandas 3.1, the default parser fails on categories that are numbers.
    bunch = fetch_openml(data_id=number, data_home=cache, n_retries=RETRIES, parser="liac-arff")
    if not issparse(bunch.data):
        return bunch.frame, bunch.target_names
    check_shape(f"OpenML dataset {number}", *bunch.data.shape)
    frame = pd.DataFrame(bunch.data.toarray(), columns=bunch.feature_names)
    for name in bunch.categories.keys() & set(bunch.feature_names):
        codes = frame[name].fillna(-1).astype(int)
        frame[name] = pd.Categorical.from_codes(codes, bunch.categories[name])
    if bunch.target_names:
        frame[bunch.target_names] = bunch.target.reshape(len(frame), -1)
    return frame, bunch.target_names
