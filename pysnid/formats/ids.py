"""Make ids and file names from arbitrary names."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping

from pysnid.timeline import voices_of_label

_MAX_ID_BYTES = 120
_MAX_FILE_NAME_BYTES = 200
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\.|$)", re.I)


def safe_id(text: str) -> str:
    """Make an id that is safe in tables, RTTM and a shell.

    It has only letters and digits of any script, `_` and `-`.
    """
    kept = ""
    for character in unicodedata.normalize("NFC", text):
        is_safe = character in "_-" or unicodedata.category(character)[0] in "LMN"
        kept += character if is_safe else " "
    return _shorten("_".join(kept.lstrip("- ").split()), _MAX_ID_BYTES) or "unnamed"


def safe_speaker_id(text: str) -> str:
    """Make an id without `-`, so that utterances called SPEAKER-REST sort as their speakers do."""
    return safe_id(text.replace("-", " "))


def distinct_ids(
    names: Iterable[str], make: Callable[[str], str] = safe_id, taken: Iterable[str] = ()
) -> dict[str, str]:
    """Give each name an id that differs from all the others, even if letter case is ignored.

    If several names want the same id, the plainest keeps it. Each of the others gets a suffix
    that depends on that name alone, so the order of the names does not matter.

    Parameters
    ----------
    names
        The names, which are the keys of the result.
    make
        Gives the id that a name wants.
    taken
        Ids that are already in use.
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
    """Make the label of an anonymous singer from their index, which counts from 0."""
    return f"singer{singer + 1}"


def singer_of(label: str) -> int | None:
    """Find the index that a label such as `singer2` stands for, or None if it is a name."""
    number = re.fullmatch(r"(?:singer|group) ?([1-9][0-9]{0,8})", label, re.IGNORECASE)
    return int(number[1]) - 1 if number else None


def is_anonymous(label: str) -> bool:
    return voices_of_label(label) is not None


def prefixed(id_: str, speaker: str) -> str:
    """Prefix an utterance id with its speaker's `safe_speaker_id`, so that they sort alike."""
    return id_ if id_.startswith(f"{speaker}-") else f"{speaker}-{id_}"


def ids_in_speaker_order(utt2spk: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
    """Make new ids for the utterances and for the speakers, such that both sort alike."""
    speakers = distinct_ids(utt2spk.values(), safe_speaker_id)
    return distinct_ids(utt2spk, lambda id_: prefixed(id_, speakers[utt2spk[id_]])), speakers


def safe_file_name(text: str) -> str:
    """Make a name that Windows, macOS and Linux all accept, with room left for an extension.

    It has no `#` or `%`, since players may read a playlist's line or a link as a URL.
    """
    name = re.sub(r'[<>:"/\\|?*#%]', "_", one_line(unicodedata.normalize("NFC", text)))
    name = _shorten(name.lstrip(". -"), _MAX_FILE_NAME_BYTES).rstrip(". ") or "unnamed"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def file_stems(ids: Iterable[str]) -> dict[str, str]:
    """Make a file name for each id, distinct from the others even on a disk that ignores case."""
    return distinct_ids(ids, safe_file_name)


def one_line(text: str) -> str:
    """Replace the characters that would break a line of a table, or that UTF-8 cannot encode."""
    if text.isprintable():  # As nearly every cell of a table is.
        return text.strip()
    whole = re.sub(r"[\ud800-\udfff]", "\N{REPLACEMENT CHARACTER}", text)
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufeff]", " ", whole).strip()


def tidy(text: str) -> str:
    """Normalise the Unicode form and the white space of a text, and put it on one line."""
    return " ".join(one_line(unicodedata.normalize("NFC", text)).split())


def _shorten(text: str, max_bytes: int) -> str:
    return text.encode()[:max_bytes].decode(errors="ignore")
