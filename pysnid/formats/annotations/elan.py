"""ELAN's annotation format, EAF."""

import copy
import gzip
import itertools
import logging
import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import defusedxml.ElementTree
import numpy as np

from pysnid.errors import UserError
from pysnid.formats.annotations import elan_media
from pysnid.formats.annotations.elan_media import (
    RECORDING_ID,
    descriptors,
    find_recording,
    links_of,
    origin,
    path_of,
)
from pysnid.formats.annotations.tiers import MAX_BYTES, RECORD, Document, Interval, Tier, check_size
from pysnid.formats.files import write_text
from pysnid.timeline import Span

_LAST_ID = "lastUsedAnnotationId"
_SLOT_REFERENCES = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
_TIMED_SLOTS = "TIME_ORDER/TIME_SLOT[@TIME_VALUE]"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The date is required. A fixed one makes the same turns give the same bytes.
_EMPTY = """<ANNOTATION_DOCUMENT AUTHOR="" DATE="2000-01-01T00:00:00Z" FORMAT="3.0" VERSION="3.0"
    xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
    xsi:noNamespaceSchemaLocation="http://www.mpi.nl/tools/elan/EAFv3.0.xsd"
><HEADER MEDIA_FILE="" TIME_UNITS="milliseconds"/><TIME_ORDER/>
<CONSTRAINT STEREOTYPE="Time_Subdivision" DESCRIPTION="Timed parts that fill the parent"/>
<CONSTRAINT STEREOTYPE="Included_In" DESCRIPTION="Timed parts that may leave gaps"/>
<CONSTRAINT STEREOTYPE="Symbolic_Subdivision" DESCRIPTION="Ordered parts without times"/>
<CONSTRAINT STEREOTYPE="Symbolic_Association" DESCRIPTION="One for each parent"/>
</ANNOTATION_DOCUMENT>"""
_SCHEMA_ORDER = ("LICENSE", "HEADER", "TIME_ORDER", "TIER", "LINGUISTIC_TYPE")

logger = logging.getLogger(__name__)


def read_eaf(path: Path, file_names: Collection[str] = ()) -> Document:
    """Read an ELAN file, with its times on the clock of one of the linked media files.

    That file is the one in `file_names`, or else the one that we wrote the turns for, or else the
    first audio. Its links come first in `Document.media`. `Document.xml` keeps ELAN's own times.
    """
    root = _parse(path)
    header = _child(root, "HEADER")
    recording = elan_media.find_recording(header, file_names)
    spans, offset = _annotation_spans(root, path), origin(recording) / 1000
    tiers = tuple(_read_tier(tier, spans, offset) for tier in root.iterfind("TIER"))
    linked = sorted(header.iterfind("MEDIA_DESCRIPTOR"), key=lambda file: file is not recording)
    media = tuple(link for descriptor in linked for link in links_of(descriptor))
    properties = {item.get("NAME"): item.text or "" for item in root.iterfind("HEADER/PROPERTY")}
    record = tuple(properties.get(RECORD, "").split())
    written_for = elan_media.find_recording(header)
    if record and written_for is not None and origin(written_for) != origin(recording):
        # With shifted times no turn would match the record, so all would look like corrections.
        raise UserError(
            f"holds pysnid's result for {_name(written_for)}, whose times differ from those of "
            f"{_name(linked[0])}; use it with {_name(written_for)}",
            path,
        )
    elan_media.anchor_links(header, path.parent)
    return Document(tiers, properties.get(RECORDING_ID, ""), media, record=record, xml=root)


def write_eaf(path: Path, document: Document) -> None:
    """Write the tiers. Any taken from `document.xml` keep their types, parents and vocabularies.

    `document.media` is empty, or the relative path and URL of the recording on whose clock the
    tiers are. The other files that `document.xml` links stay in step with it.
    """
    source = defusedxml.ElementTree.fromstring(_EMPTY) if document.xml is None else document.xml
    root = copy.deepcopy(source)
    kept = _keep_tiers(root, {tier.name for tier in document.tiers if tier.is_original})
    header = _child(root, "HEADER")
    if document.media:
        recording: Element | None = elan_media.link_recording(header, *document.media)
    else:
        recording = elan_media.find_recording(header)
    _shift(root, origin(recording))
    slots = _slots_in_use(root)
    numbers = itertools.count(1 + _highest_id_number(root))
    for tier in document.tiers:
        if tier.name not in kept:
            root.append(_tier_element(tier, slots, numbers))
    _child(root, "TIME_ORDER")[:] = [slot for _, slot in sorted(slots, key=lambda pair: pair[0])]
    times = [time for time, slot in slots if "TIME_VALUE" in slot.attrib]
    _shift(root, -elan_media.synchronise(header, recording, min(times, default=None)))
    for media in header.iterfind("MEDIA_DESCRIPTOR"):
        if origin(media) < 0:
            message = "%s: has annotations before %s begins, so that file's offset in ELAN is %d ms"
            logger.warning(message, path.name, _name(media), origin(media))
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{RECORD}']") is None:
        SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=RECORD, TIME_ALIGNABLE="true")
    _fill_header(header, document, last_id=next(numbers))

    places = {tag: place for place, tag in enumerate(_SCHEMA_ORDER)}
    root[:] = sorted(root, key=lambda element: places.get(element.tag, len(places)))
    indent(root, "    ")
    text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def retime(xml: Element, new_time: Callable[[float], float]) -> None:
    """Move all annotations to another recording's clock, and unlink the files that had the old."""
    if (header := xml.find("HEADER")) is None:
        return
    offset = origin(find_recording(header))
    for slot in xml.iterfind(_TIMED_SLOTS):
        seconds = (int(slot.attrib["TIME_VALUE"]) + offset) / 1000
        slot.set("TIME_VALUE", str(round(1000 * new_time(seconds))))
    for descriptor in descriptors(header):
        header.remove(descriptor)


def without_folders(xml: Element) -> Element:
    """Copy the XML for an export, so that its links name only files and no folders."""
    root = copy.deepcopy(xml)
    elan_media.strip_folders(root)
    return root


def _read_tier(tier: Element, spans: dict[Element, Span], offset: float) -> Tier:
    """Read one tier, adding `offset` seconds to ELAN's times."""
    intervals = []
    for annotation in tier.iterfind("ANNOTATION/*"):
        start, end = (max(0.0, round(time + offset, 6)) for time in spans[annotation])
        intervals.append(Interval(start, end, annotation.findtext("ANNOTATION_VALUE", "")))
    # We write a singer's name as the participant and as every text. A person who renames the tier
    # may leave both as they were, so such a participant says nothing about who sings.
    participant = tier.get("PARTICIPANT", "")
    if tier.get("LINGUISTIC_TYPE_REF") == RECORD and participant in (i.text for i in intervals):
        participant = ""
    return Tier(
        tier.get("TIER_ID", ""),
        tuple(intervals),
        is_dependent="PARENT_REF" in tier.attrib,
        participant=participant,
        is_original=True,
    )


def _parse(path: Path) -> Element:
    content = _unzip(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    try:
        root: Element = defusedxml.ElementTree.fromstring(content, forbid_dtd=True)
    except ParseError as error:
        reason = str(error).partition(":")[0]
        raise UserError(
            f"is damaged XML: {reason}; save it again from ELAN, or restore it from a backup",
            path,
            error.position[0],
        ) from None
    except defusedxml.DefusedXmlException:
        raise UserError("has a DOCTYPE, which ELAN never writes; remove it", path) from None
    except (LookupError, ValueError):
        raise UserError(
            "declares an encoding that cannot be read; save it as UTF-8", path, 1
        ) from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise UserError("is not an ELAN file: it has no ANNOTATION_DOCUMENT", path)
    for descriptor in descriptors(_child(root, "HEADER")):
        offset = descriptor.get("TIME_ORIGIN", "0")
        _check_milliseconds(offset, f"offset of {_name(descriptor)}", path, sign="-?")
    for slot in root.iterfind(_TIMED_SLOTS):
        place = f"time slot {slot.get('TIME_SLOT_ID')!r}"
        _check_milliseconds(slot.attrib["TIME_VALUE"], place, path)
    return root


def _check_milliseconds(text: str, place: str, path: Path, sign: str = "") -> None:
    if not re.fullmatch(rf" *{sign}[0-9]{{1,10}} *", text):
        raise UserError(f"{place}: {text[:40]!r} is not a time in milliseconds", path)


def _shift(root: Element, milliseconds: int) -> None:
    for slot in root.iterfind(_TIMED_SLOTS):
        slot.set("TIME_VALUE", str(int(slot.attrib["TIME_VALUE"]) + milliseconds))


def _name(descriptor: Element) -> str:
    return repr(path_of(next(iter(links_of(descriptor)), "")).name)


def _unzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as stream:
            content = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"is a damaged gzip file: {error}", path) from None
    check_size(len(content), path)
    return content


def _annotation_spans(root: Element, path: Path) -> dict[Element, Span]:
    """Compute the span of every annotation, including those that have no times of their own."""
    slots = {slot.get("TIME_SLOT_ID"): slot for slot in root.iterfind("TIME_ORDER/TIME_SLOT")}
    spans: dict[Element, Span] = {}
    children: dict[str | None, list[list[Element]]] = defaultdict(list)
    for tier in root.iterfind("TIER"):
        spans |= _aligned_spans(tier, slots, path)
        siblings = defaultdict(list)
        for annotation in tier.iterfind("ANNOTATION/REF_ANNOTATION"):
            siblings[annotation.get("ANNOTATION_REF")].append(annotation)
        for parent_id, group in siblings.items():
            children[parent_id].append(group)

    timed = list(spans)
    while timed:  # Siblings share their parent's time equally, as ELAN shows them.
        parent = timed.pop()
        for group in children.pop(parent.get("ANNOTATION_ID"), []):
            edges = np.linspace(*spans[parent], len(group) + 1).tolist()
            spans.update(zip(group, map(Span, edges, edges[1:]), strict=True))
            timed += group

    for tier in root.iterfind("TIER"):
        for annotation in tier.iterfind("ANNOTATION/*"):
            if annotation not in spans:
                raise _damaged(tier, annotation, "belongs to no annotation that has a time", path)
            if spans[annotation].duration < 0:
                raise _damaged(tier, annotation, "ends before it starts", path)
    return spans


def _aligned_spans(
    tier: Element, slots: dict[str | None, Element], path: Path
) -> dict[Element, Span]:
    """Compute a tier's spans. Slots without a time are spread evenly between their neighbours."""
    annotations = tier.findall("ANNOTATION/ALIGNABLE_ANNOTATION")
    chain: dict[str | None, str | None] = {}
    for annotation in annotations:
        for id_ in map(annotation.get, _SLOT_REFERENCES):
            if id_ not in slots:
                raise _damaged(tier, annotation, f"uses the missing time slot {id_!r}", path)
            chain[id_] = slots[id_].get("TIME_VALUE")
    known = {place: int(value) / 1000 for place, value in enumerate(chain.values()) if value}
    if not known:
        return {}
    times = np.interp(range(len(chain)), list(known), list(known.values())).tolist()
    seconds = dict(zip(chain, times, strict=True))
    spans = {}
    for annotation in annotations:
        start_slot, end_slot = map(annotation.get, _SLOT_REFERENCES)
        spans[annotation] = Span(seconds[start_slot], seconds[end_slot])
    return spans


def _damaged(tier: Element, annotation: Element, fault: str, path: Path) -> UserError:
    place = f"tier {tier.get('TIER_ID')!r}, annotation {annotation.get('ANNOTATION_ID')!r}"
    return UserError(f"{place}: {fault}", path)


def _keep_tiers(root: Element, names: set[str]) -> set[str]:
    """Remove all but the named tiers whose ancestors are named too, and say which stayed."""
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in root.iterfind("TIER")}
    kept: set[str] = set()
    generation: Collection[str | None] = [None]  # A tier at the top has no parent.
    while generation:
        waiting = names - kept
        children = {name for name in waiting if name in parents and parents[name] in generation}
        kept |= children
        generation = children
    root[:] = [child for child in root if child.tag != "TIER" or child.get("TIER_ID") in kept]
    return kept


def _slots_in_use(root: Element) -> list[tuple[int, Element]]:
    """List each used slot with its sorting time. One without a time follows its predecessor."""
    used: set[str | None] = set()
    for annotation in root.iter("ALIGNABLE_ANNOTATION"):
        used.update(annotation.get(key) for key in _SLOT_REFERENCES)
    slots, time = [], 0
    for slot in root.iterfind("TIME_ORDER/TIME_SLOT"):
        time = int(slot.get("TIME_VALUE", time))
        if slot.get("TIME_SLOT_ID") in used:
            slots.append((time, slot))
    return slots


def _highest_id_number(root: Element) -> int:
    """Find the highest number that ends the id of an annotation or a time slot."""
    highest = 0
    for element in root.iter():
        id_ = element.get("ANNOTATION_ID") or element.get("TIME_SLOT_ID", "")
        if number := re.search(r"\d{1,9}$", id_):
            highest = max(highest, int(number[0]))
    return highest


def _tier_element(tier: Tier, slots: list[tuple[int, Element]], numbers: Iterator[int]) -> Element:
    element = Element("TIER", LINGUISTIC_TYPE_REF=RECORD, TIER_ID=tier.name)
    if tier.participant:
        element.set("PARTICIPANT", tier.participant)
    for interval in sorted(tier.intervals):
        start = round(1000 * interval.start)
        end = max(round(1000 * interval.end), start + 1)  # ELAN has no points.
        attributes = {"ANNOTATION_ID": f"a{next(numbers)}"}
        for key, time in zip(_SLOT_REFERENCES, (start, end), strict=True):
            attributes[key] = id_ = f"ts{next(numbers)}"
            slots.append((time, Element("TIME_SLOT", TIME_SLOT_ID=id_, TIME_VALUE=str(time))))
        aligned = SubElement(SubElement(element, "ANNOTATION"), "ALIGNABLE_ANNOTATION", attributes)
        SubElement(aligned, "ANNOTATION_VALUE").text = interval.text
    return element


def _fill_header(header: Element, document: Document, last_id: int) -> None:
    ours = {_LAST_ID: str(last_id), RECORDING_ID: document.recording}
    ours[RECORD] = " ".join(document.record)
    header[:] = [child for child in header if child.get("NAME") not in ours]
    for key, value in ours.items():
        if value:
            SubElement(header, "PROPERTY", NAME=key).text = value


def _child(root: Element, tag: str) -> Element:
    found = root.find(tag)
    return SubElement(root, tag) if found is None else found
