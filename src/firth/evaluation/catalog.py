"""The named sets: what they are, where they lie, and how they are downloaded."""

import logging
import os
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from firth.errors import FirthError
from firth.evaluation.labelled import held_out, read_tagging, read_texts, texts_by_file
from firth.evaluation.readers import read_relations, read_set
from firth.evaluation.senses import read_sense_pairs
from firth.evaluation.sets import DataSet, Senses, Texts

HOST = "https://raw.githubusercontent.com/"
DEFAULT_GROUP = "en"
_SHIPPED = Path(__file__).parent / "data"
_TIMEOUT_SECONDS = 5

SetLike = str | os.PathLike[str] | DataSet
SetsLike = SetLike | Iterable[SetLike] | None


@dataclass(frozen=True)
class NamedSet:
    name: str
    title: str
    task: str
    group: str
    authors: str
    license: str
    files: Sequence[Sequence[str]] = ()  # path under FIRTH_DATA, SHA-256, path on the host
    shipped: str | None = None
    encoding: str = "utf-8"
    folder: bool = False

    def locate(self) -> tuple[str, list[Path]]:
        """Its status ("shipped", "FIRTH_DATA", "downloaded" or "missing") and its files."""
        if self.shipped:
            return "shipped", [_SHIPPED / self.shipped]
        for place, folder in (("FIRTH_DATA", _data_folder()), ("downloaded", download_folder())):
            paths = [folder / file[0] for file in self.files] if folder else []
            if paths and all(path.is_file() for path in paths):
                return place, paths
        return "missing", []

    def download(self) -> None:
        """Fetch the files into the cache. One that fails its checksum is not kept."""
        import pooch

        pooch.get_logger().setLevel("WARNING")
        for path, checksum, remote in self.files:
            target = download_folder() / path
            try:
                pooch.retrieve(
                    HOST + remote,
                    checksum,
                    fname=target.name,
                    path=target.parent,
                    downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS),
                )
            except (OSError, ValueError) as error:
                cause = _cause(error)
                raise FirthError(
                    f"cannot download {self.name} from {HOST + remote} ({cause}); "
                    f"try again later, or save it as {path} in the folder FIRTH_DATA"
                ) from error
        logging.getLogger("firth").warning(
            f"Downloaded {self.title} ({self.authors}; licence {self.license}) "
            f"into {download_folder()}"
        )

    def read(self) -> DataSet:
        _, paths = self.locate()
        if self.folder and self.task == "analogy":
            return read_relations(paths, self.name, self.encoding)
        if self.folder:
            return Texts(self.name, *held_out(texts_by_file(paths, self.encoding)))
        if self.task == "senses":
            train, test = (read_sense_pairs(paths[at], paths[at + 1]) for at in (0, 2))
            return Senses(self.name, train, test)
        if self.task in ("similarity", "analogy"):
            return read_set(paths[0], name=self.name, encoding=self.encoding)
        reader = read_texts if self.task == "classification" else read_tagging
        return reader(paths[0], paths[1], name=self.name, encoding=self.encoding)


def _cause(error: Exception) -> str:
    if not isinstance(error, OSError):
        return "its checksum is wrong"
    response = getattr(error, "response", None)
    return error.strerror or (
        "no connection" if response is None else f"HTTP {response.status_code}"
    )


@cache
def named_sets() -> dict[str, NamedSet]:
    entries = tomllib.loads((_SHIPPED / "catalog.toml").read_text("utf-8"))
    return {name: NamedSet(name, **entry) for name, entry in entries.items()}


def download_folder() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("firth") / "evaluation"


def _data_folder() -> Path | None:
    given = os.environ.get("FIRTH_DATA")
    if given and not Path(given).expanduser().is_dir():
        raise FirthError(f"FIRTH_DATA is {given}, which is not a folder; mend or unset it")
    return Path(given).expanduser() if given else None


def sets_called(name: str) -> list[NamedSet]:
    """The set of that name, the sets of that group, or all; none for any other name."""
    name = name.lower()
    return [entry for entry in named_sets().values() if name in (entry.name, entry.group, "all")]


def gather_sets(
    wanted: SetsLike = None, *, download: bool = True, encoding: str = "utf-8"
) -> tuple[list[DataSet], list[str]]:
    """The sets asked for, and the names of a group's members that are not at hand.

    A set asked for by its own name must be at hand. With FIRTH_DATA set, nothing is downloaded.
    """
    wanted = DEFAULT_GROUP if wanted is None else wanted
    wanted = [wanted] if isinstance(wanted, str | os.PathLike | DataSet) else list(wanted)
    download = download and _data_folder() is None
    found: dict[object, DataSet] = {}
    missing = []
    for one in wanted:
        if isinstance(one, DataSet):
            found[one] = one
        elif not isinstance(one, str | os.PathLike):
            raise FirthError(f"a set is a name, a path or a set that was read, not {one!r:.60}")
        elif isinstance(one, str) and (entries := sets_called(one)):
            for entry in entries:
                required = entry.name == one.lower()
                if download and not entry.locate()[1]:
                    try:
                        entry.download()
                    except FirthError:
                        if required:
                            raise
                        download = False  # offline: do not wait again for each of the others
                if entry.locate()[1]:
                    found[entry.name] = entry.read()
                elif required:
                    raise FirthError(missing_note([entry.name]))
                else:
                    missing.append(entry.name)
        elif Path(one).expanduser().exists():
            found[Path(one).resolve()] = read_set(one, name=os.fspath(one), encoding=encoding)
        else:
            raise FirthError(f"{one} is neither a file nor a named set; see `firth datasets`")
    if not found:
        raise FirthError(missing_note(missing) if missing else "name at least one set to score")
    return list(found.values()), missing


def missing_note(names: list[str]) -> str:
    return (
        f"not at hand: {', '.join(names)}; run `firth datasets --download` when online, "
        "or point FIRTH_DATA at a folder that holds the files"
    )
