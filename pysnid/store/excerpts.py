"""Remember what an export held of a recording, when that was only some of its items.

A file that comes back is compared with the version that it is most like. Without a version of its
own, everything that the export left out would count as deleted.
"""

from collections.abc import Sequence

from pysnid.formats.annotations.writing import version_of
from pysnid.formats.item_list import ItemRow
from pysnid.items.item import Item
from pysnid.store import schema
from pysnid.store.records import ListVersion, Recording
from pysnid.store.store import Store
from pysnid.timeline import Turn


def remember_excerpt(
    store: Store, recording: Recording, turns: Sequence[Turn], items: Sequence[Item]
) -> None:
    """Keep its turns and items among the earliest versions, since the latest are the project's."""
    if (version := version_of(turns)) not in recording.turn_versions:
        blob = store.put(schema.TURNS, tuple(turns))
        recording.turn_versions = {version: blob, **recording.turn_versions}
        recording.excerpts.append(version)
    blob = store.put(schema.ITEM_ROWS, list(map(ItemRow.of, items)))
    if recording.list_versions and all(each.blob != blob for each in recording.list_versions):
        recording.list_versions.insert(0, ListVersion(blob, 0, blob))
        recording.excerpts.append(blob)
