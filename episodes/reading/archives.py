"""Unpacking `.zip` and `.tar` files, which may write nothing outside the folder that they are given."""

import shutil
import tarfile
import zipfile
from pathlib import Path, PurePosixPath, PureWindowsPath

from episodes.errors import InputError
from episodes.reading.walk import is_litter

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")


def files(path: Path) -> list[str]:
    """`path` if it is an archive, or the archives in it."""
    candidates = sorted(path.iterdir()) if path.is_dir() else [path]
    return [str(file) for file in candidates if file.name.lower().endswith(SUFFIXES) and not is_litter(file.name)]


def unpack(archives: list[str], folder: Path) -> None:
    folder.mkdir(parents=True)
    for file in archives:
        try:
            if file.lower().endswith(".zip"):
                with _open_zip(file) as zipped:
                    _check(file, {member.filename: member.file_size for member in zipped.infolist()}, folder)
                    zipped.extractall(folder)
            else:
                with tarfile.open(file) as tarred:
                    _check(file, {member.name: member.size for member in tarred}, folder)
                    tarred.extractall(folder, filter="data")  # which refuses links that lead outside, too
        except (tarfile.TarError, zipfile.BadZipFile, EOFError, RuntimeError) as error:
            raise InputError(f"{file} cannot be unpacked ({' '.join(str(error).split())}); get it again.") from error


def _open_zip(file: str) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(file, metadata_encoding="utf-8")  # macOS writes that without saying so
    except UnicodeDecodeError:
        return zipfile.ZipFile(file)


def _check(file: str, sizes: dict[str, int], folder: Path) -> None:
    if folder.with_name(folder.name.upper()).exists():  # the disk ignores case, as on Windows and macOS
        folded: dict[str, str] = {}
        for part in {*sizes, *(str(PurePosixPath(name).parent) for name in sizes)}:
            if (other := folded.setdefault(part.casefold(), part)) != part:
                raise InputError(f"{file} holds {part} and {other}, which this disk cannot tell apart; rename one.")
    for name in sizes:
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise InputError(f"{file} would write {name}, outside its folder; get it from a source that you trust.")
        if (folder / name).is_file() and not is_litter(Path(name).name):
            raise InputError(f"{file} and another archive both hold {name}; unpack each into a folder of its own.")
    if sum(sizes.values()) > shutil.disk_usage(folder).free:
        raise InputError(
            f"{file} unpacks to {sum(sizes.values()) / 1e9:.1f} GB; make room, or set TPN_CACHE to another disk."
        )
