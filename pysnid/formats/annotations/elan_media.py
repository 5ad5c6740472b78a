"""The files that an ELAN file links: where they are, and how they are synchronised.

ELAN's time 0 lies TIME_ORIGIN milliseconds into each file. Our times count from the start of one
of them, the recording. Between reading and writing, a link's relative path is held as a URL, so
that the XML means the same in any folder.
"""

import os
import posixpath
import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from itertools import takewhile
from pathlib import Path, PurePath, PurePosixPath
from typing import TypeVar
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement

from pysnid.formats.annotations.tiers import RECORD

RECORDING_ID = f"{RECORD}.recording"
_RECORDING_LINK = f"{RECORD}.media"
_MEDIA = "MEDIA_DESCRIPTOR"
_LINKS = {
    _MEDIA: ("RELATIVE_MEDIA_URL", "MEDIA_URL"),
    "LINKED_FILE_DESCRIPTOR": ("RELATIVE_LINK_URL", "LINK_URL"),
}
_MENTIONS = ("EXTRACTED_FROM", "ASSOCIATED_WITH")
"""Attributes that hold another descriptor's URL."""
_SUFFIXES = {
    "audio/x-wav": "wav",
    "audio/*": "",
    "video/mp4": "mp4 mpg4",
    "video/mpeg": "mpg mpeg",
    "video/quicktime": "mov qt",
    "video/*": "3g2 3gp asf avi dv flv m2t m2ts m4v mkv mod mts mxf ogv ts vob webm wmv",
}
"""All the types of sound and video in ELAN's MediaDescriptor. It knows no audio/mpeg."""


Anywhere = TypeVar("Anywhere", bound=PurePath)


def descriptors(header: Element) -> list[Element]:
    """List the descriptors of the media, and of other files such as time series."""
    return [child for child in header if child.tag in _LINKS]


def links_of(descriptor: Element) -> list[str]:
    """List a descriptor's relative link and its URL, as far as it has them."""
    return [descriptor.attrib[key] for key in _LINKS[descriptor.tag] if descriptor.get(key)]


def origin(descriptor: Element | None) -> int:
    """Read how many milliseconds into a linked file ELAN's time 0 lies."""
    return 0 if descriptor is None else int(descriptor.get("TIME_ORIGIN", "0"))


def find_recording(header: Element, names: Collection[str] = ()) -> Element | None:
    """Find the linked file that is most like one of `names`, which are paths or URLs.

    If none is, or several are equally alike, the file that pysnid wrote the turns for is preferred,
    and then the first audio.
    """
    media = header.findall(_MEDIA)
    if len(media) <= 1:
        return next(iter(media), None)
    if written_for := _property(header, _RECORDING_LINK):
        media.sort(key=lambda file: _likeness(file, [written_for]), reverse=True)
    elif not _property(header, RECORDING_ID):  # In a file of ours, it was linked first.
        media.sort(key=lambda file: not file.get("MIME_TYPE", "").startswith("audio"))
    usual, best = media[0], max(media, key=lambda file: _likeness(file, names))
    # Folders only tell files of one name apart. They do not rank two that are both in `names`.
    are_both_named = _likeness(usual, names)[0] and not _likeness(usual, links_of(best))[0]
    return usual if are_both_named else best


def anchor_links(header: Element, folder: Path) -> None:
    """Replace each relative link, from a file in `folder`, by the URL of what it means."""
    for descriptor in descriptors(header):
        key, links = _LINKS[descriptor.tag][0], links_of(descriptor)
        beside = (path_of(link).name for link in links)  # ELAN looks there too.
        if file := linked_file([*links, *beside], folder):
            descriptor.set(key, links_to(file, folder)[1])
        elif descriptor.get(key) and not re.match(r"[A-Za-z]+:", str(path_of(links[0]))):
            # It may be on a disk that is not plugged in.
            place = os.path.normpath(place_of(links[0], folder.resolve()))
            descriptor.set(key, url_of(Path(place)))


def link_recording(header: Element, relative: str, url: str) -> Element:
    """Link the recording in step with the other files, and make their links relative again."""
    former = find_recording(header, [url])
    was_at = next(iter(links_of(former)), "") if former is not None else ""
    if former is None or not _is_same_file(header, former, url):
        # Say, an MP3 of the linked WAV: the times were read on that one's clock.
        recording = Element(_MEDIA, TIME_ORIGIN=str(origin(former)))
        header.insert(0, recording)
    else:
        recording = former
    if recording.get("MIME_TYPE") not in _SUFFIXES or not _likeness(recording, [url])[0]:
        recording.set("MIME_TYPE", _mime_type(url))
    for descriptor in descriptors(header):
        if descriptor is not recording and _is_url(url):
            _relink(header, descriptor, relative, url, was_at)
    _point(header, recording, relative, url)
    header[:] = [child for child in header if child.get("NAME") != _RECORDING_LINK]
    SubElement(header, "PROPERTY", NAME=_RECORDING_LINK).text = url
    return recording


def synchronise(header: Element, recording: Element | None, earliest: int | None) -> int:
    """Start ELAN's time as early as every file allows, and return the recording's new origin.

    `earliest` is the first annotation's time in the recording. ELAN has no negative times, so if
    that is before another file begins, it is that file's origin that becomes negative.
    """
    linked = descriptors(header)
    if recording is None:
        return 0
    advance = min(map(origin, linked))
    if earliest is not None:
        advance = max(advance, origin(recording) - earliest)
    for descriptor in linked:
        offset = origin(descriptor) - advance
        descriptor.attrib.pop("TIME_ORIGIN", None)
        if offset:
            descriptor.set("TIME_ORIGIN", str(offset))
    if origin(header.find(_MEDIA)) < 0:  # The first file drives ELAN's player.
        header.remove(recording)
        header.insert(0, recording)
    return origin(recording)


def strip_folders(root: Element) -> None:
    """Leave only the file's name in every link."""
    for element in root.iter():
        for key, value in element.attrib.items():
            is_link = key in (*_LINKS.get(element.tag, ()), *_MENTIONS, "MEDIA_FILE")
            if value and (is_link or _is_url(value)):  # Such as an external vocabulary's.
                element.set(key, f"./{path_of(value).name}")
        if element.get("NAME") == _RECORDING_LINK:
            element.text = f"./{path_of(element.text or '').name}"


def _is_same_file(header: Element, descriptor: Element, url: str) -> bool:
    """Whether it has the name in `url`, or is the recording under a name that it has lost."""
    if _likeness(descriptor, [url])[0]:
        return True
    was_recording = _likeness(descriptor, [_property(header, _RECORDING_LINK)])[0] > 0
    return was_recording and linked_file(filter(_is_url, links_of(descriptor)), Path()) is None


def _relink(header: Element, descriptor: Element, relative: str, url: str, was_at: str) -> None:
    """Make the link to another file relative to the folder that the ELAN file is written in.

    That folder is known only from `relative` and `url`, which both lead to the recording.
    """
    relative_key, url_key = _LINKS[descriptor.tag]
    if not _is_url(anchor := descriptor.get(relative_key, "")):
        return
    folder = place_of(url, Path()).parent
    places = [anchor]
    if _is_url(was_at):  # It may have moved together with the recording.
        places.append(relative_link(anchor, url_of(path_of(was_at).parent)))
    if file := linked_file(places, folder):
        anchor = links_to(file, folder)[1]
    link = anchor
    if not _is_url(relative):
        link = relative_link(anchor, url_of(folder), str(PurePosixPath(relative).parent))
    _point(header, descriptor, link, anchor if file else descriptor.get(url_key, anchor))


def _point(header: Element, descriptor: Element, relative: str, url: str) -> None:
    relative_key, url_key = _LINKS[descriptor.tag]
    if former := descriptor.get(url_key):
        for other in descriptors(header):
            other.attrib.update({key: url for key in _MENTIONS if other.get(key) == former})
    descriptor.attrib.update({url_key: url, relative_key: relative})


def _likeness(descriptor: Element, names: Iterable[str]) -> tuple[int, bool]:
    """Return the best `likeness` between any of the descriptor's links and any of the names."""
    best = (0, False)
    for name in names:
        for link in links_of(descriptor):
            best = max(best, likeness(link, name))
    return best


def _property(header: Element, name: str) -> str:
    return header.findtext(f"PROPERTY[@NAME='{name}']", "")


def _is_url(link: str) -> bool:
    return link.startswith("file:")


def _mime_type(link: str) -> str:
    suffix = path_of(link).suffix[1:].lower()
    return next((kind for kind, known in _SUFFIXES.items() if suffix in known.split()), "audio/*")


def links_to(media: Path, folder: Path) -> tuple[str, str]:
    """Return the relative path and the URL by which an ELAN file in `folder` links the media."""
    url = url_of(media.parent.resolve() / media.name)
    return relative_link(url, url_of(folder.resolve())), url


def url_of(file: PurePath) -> str:
    """Make a URL as ELAN wants it: unescaped, and with a Windows share's server as the host."""
    path = file.as_posix()
    return f"file:{path}" if path.startswith("//") else f"file:///{path.lstrip('/')}"


def path_of(link: str) -> PurePosixPath:
    """Extract the path from a link. That of a Windows share is //server/share/..."""
    path = link.replace("\\", "/")
    path = re.sub(r"^file:(//localhost(?=/)|//(?=/))?", "", path, flags=re.IGNORECASE)
    path = re.sub(r"^/+(?=[A-Za-z]:|\.\.?/)", "", path)  # Before a drive or a relative path.
    return PurePosixPath(re.sub(r"^///+", "//", path))


def place_of(link: str, folder: Anywhere) -> Anywhere:
    """Find where a link leads from a file in `folder`."""
    return folder / str(path_of(link))  # As text, or Windows would not see its drive or share.


def relative_link(url: str, folder_url: str, way_to_folder: str = ".") -> str:
    """Make the relative path to a file from a folder, or from where `way_to_folder` starts.

    No relative path leads to another drive or share, so there the result is the URL itself.
    """
    file, folder = path_of(url), path_of(folder_url)
    if _volume(file) != _volume(folder):
        return url
    onward = posixpath.relpath(f"/{file}", f"/{folder}")
    way = posixpath.normpath(posixpath.join(way_to_folder, onward))
    return way if way.startswith("../") else f"./{way}"


def linked_file(links: Iterable[str], folder: Path) -> Path | None:
    """Find the first file that exists among those that the links lead to from `folder`."""
    urls = [*links]
    urls += map(unquote, [*urls])
    return next(filter(os.path.isfile, (place_of(url, folder) for url in urls)), None)


def likeness(link: str, other: str) -> tuple[int, bool]:
    """Count the last parts that two links share, and tell whether their files' stems agree."""
    first, second = _folded(link), _folded(other)
    pairs = zip(reversed(first.parts), reversed(second.parts), strict=False)
    shared = list(takewhile(lambda pair: pair[0] == pair[1], pairs))
    return len(shared), bool(first.stem) and first.stem == second.stem


@cache
def _folded(link: str) -> PurePosixPath:
    """Fold case and Unicode form, since macOS and Windows may change both."""
    return path_of(unicodedata.normalize("NFC", unquote(link)).casefold())


def _volume(path: PurePosixPath) -> str:
    found = re.match(r"//[^/]+/[^/]+|[A-Za-z]:", str(path))
    return found[0].casefold() if found else ""
