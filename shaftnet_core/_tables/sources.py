"""Opens whatever serves as a table."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from .._base.errors import ModelError, short_repr
from .._base.files import FilePath
from .sheet import Sheet
from .text_layout import IsHeader
from .text_sheet import TextFile, TextSheet

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

# The path of a text table, an MDF log or a NetCDF file; or a DataFrame or Dataset.
Source: TypeAlias = Union[FilePath, "pd.DataFrame", "xr.Dataset"]

_MDF = (b"MDF     ", b"UnFinMF ")
_NETCDF = (b"\x89HDF", b"CDF\1", b"CDF\2")


def is_source(given: object) -> bool:
    """Whether it is a path, a DataFrame or a Dataset. It loads no library to tell."""
    kinds = {kind.__name__ for kind in type(given).__mro__}
    return isinstance(given, str | os.PathLike) or bool(kinds & {"DataFrame", "Dataset"})


def _signature(path: FilePath) -> bytes:
    # A pipe can be read only once, and the reader of text says why a file cannot be read.
    with contextlib.suppress(OSError, ValueError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(8)
    return b""


def _in_memory(source: object) -> Sheet:
    import pandas as pd
    import xarray as xr

    from . import array_sheets as sheets

    if isinstance(source, pd.DataFrame):
        return sheets.frame_sheet(source)
    if isinstance(source, xr.Dataset):
        return sheets.dataset_sheet(source)
    if isinstance(source, Mapping):
        return sheets.mapping_sheet(source)
    raise ModelError(f"{short_repr(source)} is no table; give a path, a DataFrame or a Dataset")


@contextlib.contextmanager
def open_sheet(source: object, is_header: IsHeader, example: str) -> Iterator[Sheet]:
    """A ModelError raised inside gets the file's name.

    Args:
        source: A `Source`, or a dict of columns.
        is_header: Whether a line of a text file has a heading that is looked for.
        example: A header, for the message about a file that has none.
    """
    if not isinstance(source, str | os.PathLike):
        yield _in_memory(source)
        return
    signature = _signature(source)
    file = None if signature.startswith(_MDF + _NETCDF) else TextFile(source)
    try:
        if file:
            yield TextSheet(file, is_header, example)
        else:
            from .array_sheets import mdf_sheet, netcdf_sheet

            with mdf_sheet(source) if signature in _MDF else netcdf_sheet(source) as sheet:
                yield sheet
    except ModelError as error:
        raise error.within(source) from None
