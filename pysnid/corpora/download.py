"""Fetch RAVDESS. A download that breaks off carries on where it stopped."""

import hashlib
import logging
import shutil
import zipfile
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.error import URLError
from urllib.request import Request, urlopen

from pysnid.corpora.layouts import RAVDESS_CLIP
from pysnid.errors import UserError
from pysnid.store.publishing import publishing

ARCHIVES = {
    "Audio_Speech_Actors_01-24.zip": "bc696df654c87fed845eb13823edef8a",
    "Audio_Song_Actors_01-24.zip": "5411230427d67a21e18aa4d466e6d1b9",
}
"""The MD5 sum of each archive."""
TIMEOUT = 60

logger = logging.getLogger(__name__)


def download_ravdess(folder: Path, url: str) -> None:
    """Unpack the archives into a folder per actor, first fetching any that are not in `folder`."""
    with publishing(folder, "pysnid corpus download-ravdess") as draft:
        for name, checksum in ARCHIVES.items():
            archive = folder / name
            if not archive.exists():
                _download(f"{url.rstrip('/')}/{name}", archive, checksum)
            elif _md5(archive) != checksum:
                raise UserError(
                    "fails its checksum, so it is damaged or is another file; move it away, and "
                    "run the command again to download it afresh",
                    archive,
                )
            _unpack(archive, draft)


def _download(url: str, archive: Path, checksum: str) -> None:
    partial = archive.with_name(f"{archive.name}.part")
    partial.touch()
    if _md5(partial) != checksum:
        logger.info("Downloading %s", url)
        try:
            _fetch_rest(url, partial)
        except (URLError, HTTPException, TimeoutError, ConnectionError, ValueError) as error:
            cause = getattr(error, "reason", error)
            raise UserError(
                f"cannot be downloaded: {cause}; run the command again to carry on", url
            ) from None
    if _md5(partial) != checksum:
        partial.unlink()
        raise UserError(
            "fails its checksum, so the download is damaged; run the command again to download "
            "it afresh",
            url,
        )
    partial.replace(archive)


def _fetch_rest(url: str, partial: Path) -> None:
    # Asking for the last byte again keeps the range valid even if the file is already whole.
    start = max(partial.stat().st_size - 1, 0)
    request = Request(url, headers={"Range": f"bytes={start}-"})
    with urlopen(request, timeout=TIMEOUT) as response, partial.open("ab") as file:
        file.truncate(start if response.status == HTTPStatus.PARTIAL_CONTENT else 0)
        shutil.copyfileobj(response, file)
        if getattr(response, "length", 0):
            raise ConnectionError("the connection closed early")


def _unpack(archive: Path, draft: Path) -> None:
    """Take only the corpus's clips, to paths that we make up, whatever else the archive holds."""
    with zipfile.ZipFile(archive) as members:
        for member in members.namelist():
            if name := RAVDESS_CLIP.fullmatch(PurePosixPath(member).name.removesuffix(".wav")):
                path = draft / f"Actor_{name['actor']}" / f"{name[0]}.wav"
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(members.read(member))


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
