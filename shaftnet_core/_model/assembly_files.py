"""Reads the files of a network's assemblies, each once, and limits what they add up to."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._base.errors import ModelError, short_repr, suggest
from .._base.limits import MOST_ASSEMBLIES, MOST_LEVELS, check_count
from .._declaration.checker import Checker
from .._declaration.document import Entry, RelativePath
from .._declaration.fields import checked
from .assemblies import ASSEMBLIES, ASSEMBLY, FILE, INLINE, LIBRARY, Origin, label_of

LIBRARY_FOLDER = Path(__file__).parent.parent / "library"


def library_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(LIBRARY_FOLDER.glob("*.toml"))}


@dataclass
class Document:
    """A network's unchecked keys, with those of its assemblies."""

    data: Mapping[str, Any]
    uses: list[tuple[Entry, Origin, "Document"]] = field(default_factory=list)
    # Of each list and table, once it is flattened.
    sizes: Counter[str] = field(default_factory=Counter)
    depth: int = 0


def _origin(entry: Entry) -> Origin:
    given = [key for key in (FILE, LIBRARY, INLINE) if entry.get(key) is not None]
    if len(given) != 1:
        raise ModelError(f'give one of {FILE} = "axle.toml", {LIBRARY} = "…" and `{INLINE}`')
    if (key := given[0]) == INLINE:
        return Origin()
    value = checked(key, entry[key], ASSEMBLY.keys[key].field)
    if key == FILE:
        is_relative = isinstance(value, RelativePath) or not Path(value).is_absolute()
        try:
            return Origin(str(value), path=Path(value).resolve(), is_relative=is_relative)
        except (OSError, ValueError, RuntimeError):
            raise ModelError(f"{FILE} = {short_repr(value)}: leads nowhere; check it") from None
    if (name := value.lower()) not in (files := library_files()):
        raise ModelError(
            f"{LIBRARY} = {short_repr(value)}: no such assembly; {suggest(name, files)}"
        )
    return Origin(f"{LIBRARY} {name!r}", library=name)


def _stated(network: object) -> Mapping[str, Any]:
    data = getattr(network, "_as_data", lambda: network)()
    if not isinstance(data, Mapping):
        hint = "give a ShaftNetwork, or a table with a network's keys"
        raise ModelError(f"{INLINE} = {short_repr(network)}: {hint}")
    return data


class _Reader:
    def __init__(self) -> None:
        # None while its own assemblies are being read.
        self._documents: dict[Hashable, Document | None] = {}

    def document(self, data: Mapping[str, Any], level: int = 0) -> Document:
        sizes = {key: len(v) for key, v in data.items() if isinstance(v, list | tuple | Mapping)}
        document, checker = Document(data, sizes=Counter(sizes)), Checker()
        entries = checker.list_of_tables(data, ASSEMBLIES, ASSEMBLY)
        checker.finish()
        for entry in entries:
            origin, inner = self._used(entry, level + 1)
            document.uses.append((entry, origin, inner))
            document.sizes += inner.sizes
            document.depth = max(document.depth, inner.depth + 1)
        if (count := document.sizes[ASSEMBLIES]) > MOST_ASSEMBLIES:
            raise _LimitError(
                f"has at least {count:,} assemblies, counting those within others, over the limit "
                f"of {MOST_ASSEMBLIES:,}; use fewer"
            )
        return document

    def _used(self, entry: Entry, level: int) -> tuple[Origin, Document]:
        from .file import read_model_data

        place = Origin()
        try:
            origin = _origin(entry)
            path = library_files()[origin.library] if origin.library else origin.path
            key = path or id(entry[INLINE])
            known = self._documents.get(key)
            if level + (known.depth if known else 0) > MOST_LEVELS:
                raise _LimitError(
                    f"has assemblies over {MOST_LEVELS} levels deep; use fewer levels"
                )
            if key in self._documents and known is None:
                place = origin
                raise ModelError("uses itself, in a cycle; remove one of these assemblies")
            if known is None:
                self._documents[key] = None
                data = read_model_data(path) if path else _stated(entry[INLINE])
                place = origin
                known = self._documents[key] = self.document(data, level)
        except _LimitError:
            raise
        except ModelError as error:
            raise error.within(label_of(entry.get("name"), place)) from None
        return origin, known


class _LimitError(ModelError):
    """It is about the whole network, so it lists no chain of files."""


def read_document(data: Mapping[str, Any]) -> Document:
    """Refuses a cycle or too large a whole, before any of it is built."""
    document = _Reader().document(data)
    for key, count in document.sizes.items() if document.uses else ():
        check_count(f"{key} with those of its assemblies", count)
    return document
