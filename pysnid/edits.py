"""The edits that `Project.edit` takes."""

from pysnid.items.item import Kind
from pysnid.store.edits import (
    DescribeSinger,
    Edit,
    JoinItems,
    MarkSinger,
    MergeSingers,
    MoveTurn,
    NameSinger,
    NewSinger,
    RemoveItem,
    RemoveRecording,
    SameSinger,
    Segment,
    SetAccompaniment,
    SetItem,
    SetTurns,
    SplitItem,
    SplitSinger,
    StaleError,
)
from pysnid.timeline import Sound, Span, Voices

__all__ = [
    "DescribeSinger",
    "Edit",
    "JoinItems",
    "Kind",
    "MarkSinger",
    "MergeSingers",
    "MoveTurn",
    "NameSinger",
    "NewSinger",
    "RemoveItem",
    "RemoveRecording",
    "SameSinger",
    "Segment",
    "SetAccompaniment",
    "SetItem",
    "SetTurns",
    "Sound",
    "Span",
    "SplitItem",
    "SplitSinger",
    "StaleError",
    "Voices",
]
