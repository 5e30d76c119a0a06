"""The sizes past which input is refused at once. docs/reference/files.md states them."""

from .errors import ModelError

MOST_MODEL_BYTES = 32e6
# A longer table is read from its disk as it goes.
MOST_WHOLE_TABLE_BYTES = 100e6
# A table, an FMU, packed or unpacked, and a block's data file.
MOST_FILE_BYTES = 4e9
# The numbers that a run or a sweep keeps in memory.
MOST_RESULT_BYTES = 8e9
MOST_DESCRIPTION_BYTES = 250e6
MOST_FILES_IN_FMU = 100_000
MOST_LEVELS = 32
MOST_ENTRIES = 100_000
MOST_ASSEMBLIES = 10_000

TOO_DEEP = f"nests too deeply, past the limit of {MOST_LEVELS} levels; look for unclosed brackets"


def size_text(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


def check_count(what: str, count: int) -> None:
    if count > MOST_ENTRIES:
        raise ModelError(
            f"has {count:,} {what}, over the limit of {MOST_ENTRIES:,}; lump some together, or "
            "split the model"
        )
