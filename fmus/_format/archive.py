"""Writes reproducible zip archives, and reads archives from any source safely."""

import contextlib
import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._base.files import FilePath, unreadable
from shaftnet.core._base.limits import MOST_FILE_BYTES, MOST_FILES_IN_FMU, size_text

_UNIX = 3
_CHUNK_BYTES = 1 << 20
# Larger files get the fastest compression: the default takes three times as long, for little gain.
_LARGE_FILE = 1 << 20
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


def zipped(files: Mapping[str, bytes]) -> bytes:
    """An archive of the files, by path. Dates and permissions are fixed."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", allowZip64=False) as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name, date_time=(1980, 1, 1, 0, 0, 0))
            entry.create_system, entry.external_attr = _UNIX, 0o100644 << 16
            level = zlib.Z_BEST_SPEED if len(data) > _LARGE_FILE else zlib.Z_DEFAULT_COMPRESSION
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED, level)
    return buffer.getvalue()


class Archive:
    """A zip file that is checked from its table of contents, before any of it is unpacked."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        entries = archive.infolist()
        if len(entries) > MOST_FILES_IN_FMU:
            raise ModelError(
                f"holds {len(entries):,} files, over the limit of {MOST_FILES_IN_FMU:,}; export "
                "it with fewer resources"
            )
        # zipfile unpacks no more of a stored or deflated file than the size that it states.
        if (size := sum(entry.file_size for entry in entries)) > MOST_FILE_BYTES:
            raise ModelError(
                f"would unpack to {size_text(size)}, over the limit of "
                f"{size_text(MOST_FILE_BYTES)}; export it with fewer resources"
            )
        paths = [(_safe_path(entry), entry) for entry in entries]
        self.files = {inside: e for inside, e in paths if not e.filename.endswith(("/", "\\"))}
        self._folders = [inside for inside, _ in paths if inside not in self.files]

    def require(self, name: PurePosixPath) -> None:
        """Raises unless it has this file at its top."""
        if name in self.files:
            return
        if below := next((file for file in self.files if file.parts[1:] == name.parts), None):
            raise ModelError(
                f"has its {name} in the folder {below.parent}; zip what that folder holds, and not "
                "the folder"
            )
        raise ModelError(f"holds no {name}; copy or export it again")

    def read(self, name: PurePosixPath) -> bytes:
        with self._archive.open(self.files[name]) as file:
            # In chunks, so that an entry which overstates its size allocates no more than it holds.
            return b"".join(iter(lambda: file.read(_CHUNK_BYTES), b""))

    def verify(self) -> None:
        if damaged := self._archive.testzip():
            raise ModelError(f"{damaged} is damaged; copy or export it again")

    def unpack(self, folder: Path) -> None:
        """Symbolic links are written as plain files, so none can point outside the folder."""
        try:
            for inside in (*self._folders, *(file.parent for file in self.files)):
                (folder / inside).mkdir(parents=True, exist_ok=True)
            for inside, entry in self.files.items():
                with self._archive.open(entry) as source, (folder / inside).open("wb") as target:
                    shutil.copyfileobj(source, target)
        except OSError as error:
            raise ModelError(
                f"cannot be unpacked in {folder.parent} ({error.strerror}); make room there, or "
                "export it again"
            ) from None


def _safe_path(entry: zipfile.ZipInfo) -> PurePosixPath:
    # Some Windows tools write backslashes.
    inside = PurePosixPath(entry.filename.replace("\\", "/"))
    # Windows drops a name's last dots and spaces, and takes C: for a drive wherever it stands.
    if inside.is_absolute() or any(
        not part.strip(". ") or part[1:2] == ":" for part in inside.parts
    ):
        raise ModelError(
            f"holds {short_repr(entry.filename)}, which leads out of its folder; "
            "do not trust this FMU"
        )
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or entry.flag_bits & 1:
        raise ModelError(
            f"{short_repr(entry.filename)} is encrypted, or not packed by deflate as FMI requires; "
            "zip it again"
        )
    return inside


@contextlib.contextmanager
def open_archive(path: FilePath) -> Iterator[Archive]:
    """Opens and checks a zip file. A ModelError raised inside gets the file's name."""
    try:
        file = Path(path).open("rb")  # noqa: SIM115
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            yield Archive(archive)
    except ModelError as error:
        raise error.within(path) from None
    except (*_ZIP_ERRORS, OSError):
        raise ModelError(f"{path}: is no whole zip archive; copy or export it again") from None
