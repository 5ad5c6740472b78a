"""When two texts are the same person's name, and when a text is nobody's."""

import unicodedata

_NOBODY = frozenset({"", "unknown"})


def name_key(name: str) -> str:
    """Reduce a name to a form that every way of typing it shares.

    Letter case, Unicode form and spacing make no other person. An underscore counts as a space,
    because that is how RTTM writes one.
    """
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(folded.replace("_", " ").replace("&", " & ").split())


def names_nobody(text: str) -> bool:
    """Whether a text, such as `unknown` or `?`, only says that the name is not known."""
    return name_key(text).strip("?()[] ") in _NOBODY
