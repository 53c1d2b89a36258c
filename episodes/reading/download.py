"""Downloading one file, through mirrors, retries and cut transfers."""

import hashlib
import http.client
import logging
import urllib.error
import urllib.request
from collections.abc import Callable
from pathlib import Path
from ssl import SSLError
from time import sleep

from tqdm import tqdm

from episodes.cards import Download
from episodes.errors import InputError

log = logging.getLogger(__name__)

ATTEMPTS = 4  # for each mirror, not counting those that got further than before
FIRST_WAIT, LONGEST_WAIT, TIMEOUT = 1.0, 60.0, 30.0  # seconds


class DownloadError(Exception):
    """No mirror gave the file."""


class _TryAgain(Exception):
    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


def download(wanted: Download, folder: Path, check: Callable[[Path], object]) -> None:
    """Put `wanted` in `folder`, but only once its checksum, or else `check`, has passed it."""
    reasons = []
    for mirror, url in enumerate(wanted.urls):
        partial = folder / f".{wanted.file}.{mirror}"  # an interrupted command goes on from here
        try:
            _transfer_with_retries(url, partial)
            _validate(wanted, partial, check)
        except (DownloadError, InputError) as error:
            reasons.append(f"{url}: {error}")
        else:
            partial.replace(folder / wanted.file)
            for leftover in folder.glob(f".{wanted.file}.*"):
                leftover.unlink()
            return
    raise DownloadError("; ".join(reasons))


def _validate(wanted: Download, path: Path, check: Callable[[Path], object]) -> None:
    try:
        with path.open("rb") as file:
            if file.read(512).lstrip().startswith(b"<"):
                raise DownloadError("it sent a web page, not the file")
            file.seek(0)
            if (
                wanted.md5
                and hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() != wanted.md5
            ):
                raise DownloadError("what it sent has the wrong checksum")
        if not wanted.md5:
            check(path)
    except (DownloadError, InputError):
        path.unlink()
        raise


def _transfer_with_retries(url: str, path: Path) -> None:
    path.touch()
    failures, furthest = 0, path.stat().st_size
    while True:
        try:
            return _transfer(url, path)
        except _TryAgain as error:
            failures += path.stat().st_size <= furthest
            furthest = max(furthest, path.stat().st_size)
            if failures == ATTEMPTS or error.wait > LONGEST_WAIT:
                raise DownloadError(str(error)) from error
            wait = max(error.wait, FIRST_WAIT * 2**failures / 2)
            log.info("%s: %s. Trying again in %.0f s.", url, error, wait)
            sleep(wait)


def _transfer(url: str, path: Path) -> None:
    have = path.stat().st_size
    headers = {"User-Agent": "tpn"} | ({"Range": f"bytes={have}-"} if have else {})
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=TIMEOUT) as response:
            have = have if response.status == http.client.PARTIAL_CONTENT else 0
            total = None if response.length is None else have + response.length
            bar = tqdm(desc=url.split("/")[-1], total=total, initial=have, unit="B", unit_scale=True, mininterval=1)
            with path.open("ab" if have else "wb") as file, bar:
                while block := response.read1(2**20):
                    bar.update(file.write(block))
    except urllib.error.HTTPError as error:
        reason, wait = f"{error.code} {error.reason}", error.headers.get("Retry-After", "")
        if error.code == http.client.REQUESTED_RANGE_NOT_SATISFIABLE:
            return  # it is all here already, or else will fail its check
        if error.code in (408, 429) or error.code >= 500:
            raise _TryAgain(reason, float(wait) if wait.isdigit() else 0) from error
        raise DownloadError(reason) from error
    except urllib.error.URLError as error:
        kind = _TryAgain if have or isinstance(error.reason, TimeoutError | ConnectionResetError) else DownloadError
        raise kind(str(error.reason)) from error
    except (http.client.HTTPException, ConnectionError, TimeoutError, SSLError) as error:
        raise _TryAgain("the transfer was cut") from error
    if total is not None and path.stat().st_size < total:
        raise _TryAgain("the transfer was cut")
