"""Ids and file names made from whatever people call things."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from pysnid.timeline import voices_of_label

_MAX_ID_BYTES = 120
_MAX_FILE_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.I)


def safe_id(text: str) -> str:
    """Letters and digits of any script, `_` and `-`: safe in tables, RTTM and a shell."""
    kept = "".join(
        character if character in "_-" or unicodedata.category(character)[0] in "LMN" else " "
        for character in unicodedata.normalize("NFC", text)
    )
    return _shorten("_".join(kept.lstrip("- ").split()), _MAX_ID_BYTES) or "unnamed"


def safe_speaker_id(text: str) -> str:
    """An id without `-`, so that utterances called SPEAKER-REST sort as their speakers do."""
    return safe_id(text.replace("-", " "))


def distinct_ids(
    names: Iterable[str], make: Callable[[str], str] = safe_id, taken: Iterable[str] = ()
) -> dict[str, str]:
    """An id for each name, unlike the others and those `taken` even where case is ignored.

    Of the names that `make` the same id, the plainest keeps it. Each of the others gets a suffix
    that depends on that name alone. The order of the names does not matter.
    """
    wanted = {name: make(name) for name in names}
    used = {id_.casefold() for id_ in taken}
    reserved = {id_.casefold() for id_ in wanted.values()}
    given = {}
    for name in sorted(wanted, key=lambda name: (wanted[name] not in name, len(name), name)):
        id_, seed = wanted[name], name.encode(errors="surrogatepass")
        while id_.casefold() in used or (id_ != wanted[name] and id_.casefold() in reserved):
            seed = hashlib.sha256(seed).digest()
            id_ = f"{wanted[name]}_{seed.hex()[:6]}"
        used.add(id_.casefold())
        given[name] = id_
    return {name: given[name] for name in wanted}


def label_of(singer: int) -> str:
    """The label of a singer without a name, from their place among the others."""
    return f"singer{singer + 1}"


def singer_of(label: str) -> int | None:
    """The place that a label stands for, or None if it is a name."""
    number = re.fullmatch(r"(?:singer|group) ?([1-9][0-9]{0,8})", label, re.IGNORECASE)
    return int(number[1]) - 1 if number else None


def is_anonymous(label: str) -> bool:
    return voices_of_label(label) is not None


def prefixed(id_: str, speaker: str) -> str:
    """An utterance id that sorts with its speaker, who must have a `safe_speaker_id`."""
    return id_ if id_.startswith(f"{speaker}-") else f"{speaker}-{id_}"


def ids_in_speaker_order(utt2spk: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """New ids for the utterances, and for the speakers, that sort alike."""
    speakers = distinct_ids(utt2spk.values(), safe_speaker_id)
    return distinct_ids(utt2spk, lambda id_: prefixed(id_, speakers[utt2spk[id_]])), speakers


def safe_file_name(text: str) -> str:
    """A name that Windows, macOS and Linux all accept, with room left for an extension.

    It has no `#` or `%`, since players may read a playlist's line or a link as a URL.
    """
    name = re.sub(r'[<>:"/\\|?*#%]', "_", one_line(unicodedata.normalize("NFC", text)))
    name = _shorten(name.lstrip(". -"), _MAX_FILE_NAME_BYTES).rstrip(". ") or "unnamed"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def file_stems(ids: Iterable[str]) -> dict[str, str]:
    """A file name for each id, distinct from the others even on a disk that ignores case."""
    return distinct_ids(ids, safe_file_name)


def one_line(text: str) -> str:
    """The text without what would break a line of a table, or could not be written as UTF-8."""
    whole = re.sub(r"[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]", " ", whole).strip()


def _shorten(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")
