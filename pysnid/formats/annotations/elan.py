"""ELAN's annotation format, EAF."""

import copy
import gzip
import itertools
import mimetypes
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

import defusedxml.ElementTree
import numpy as np

from pysnid.errors import UserError
from pysnid.formats.annotations.tiers import MAX_BYTES, RECORD, Document, Interval, Tier, check_size
from pysnid.formats.files import write_text
from pysnid.timeline import Span

_RECORDING = f"{RECORD}.recording"
_LAST_ID = "lastUsedAnnotationId"
_SLOT_REFERENCES = ("TIME_SLOT_REF1", "TIME_SLOT_REF2")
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


def read_eaf(path: Path) -> Document:
    root = _parse(path)
    spans = _annotation_spans(root, path)
    tiers = tuple(
        Tier(
            tier.get("TIER_ID", ""),
            tuple(
                Interval(*spans[annotation], annotation.findtext("ANNOTATION_VALUE", ""))
                for annotation in tier.iterfind("ANNOTATION/*")
            ),
            is_dependent="PARENT_REF" in tier.attrib,
            participant=tier.get("PARTICIPANT", ""),
            is_original=True,
        )
        for tier in root.iterfind("TIER")
    )
    media = tuple(
        link
        for descriptor in root.iterfind("HEADER/MEDIA_DESCRIPTOR")
        for link in (descriptor.get("RELATIVE_MEDIA_URL"), descriptor.get("MEDIA_URL"))
        if link
    )
    properties = {item.get("NAME"): item.text or "" for item in root.iterfind("HEADER/PROPERTY")}
    record = tuple(properties.get(RECORD, "").split())
    return Document(tiers, properties.get(_RECORDING, ""), media, record=record, xml=root)


def write_eaf(path: Path, document: Document) -> None:
    """Write the tiers. Any taken from `document.xml` keep their types, parents and vocabularies.

    `document.media` is empty, or one file's relative path and URL.
    """
    source = defusedxml.ElementTree.fromstring(_EMPTY) if document.xml is None else document.xml
    root = copy.deepcopy(source)
    kept = _keep_tiers(root, {tier.name for tier in document.tiers if tier.is_original})
    slots = _slots_in_use(root)
    used = (re.search(r"\d{1,9}$", id_) for id_ in _ids(root))
    numbers = itertools.count(1 + max((int(found[0]) for found in used if found), default=0))
    for tier in document.tiers:
        if tier.name not in kept:
            root.append(_tier_element(tier, slots, numbers))
    _child(root, "TIME_ORDER")[:] = [slot for _, slot in sorted(slots, key=lambda pair: pair[0])]
    if root.find(f"LINGUISTIC_TYPE[@LINGUISTIC_TYPE_ID='{RECORD}']") is None:
        SubElement(root, "LINGUISTIC_TYPE", LINGUISTIC_TYPE_ID=RECORD, TIME_ALIGNABLE="true")
    _fill_header(_child(root, "HEADER"), document, last_id=next(numbers))

    places = {tag: place for place, tag in enumerate(_SCHEMA_ORDER)}
    root[:] = sorted(root, key=lambda element: places.get(element.tag, len(places)))
    indent(root, "    ")
    text = _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", tostring(root, encoding="unicode"))
    write_text(path, f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n')


def _parse(path: Path) -> Element:
    content = _unzip(path) if path.suffix.lower() == ".gz" else path.read_bytes()
    try:
        root: Element = defusedxml.ElementTree.fromstring(content, forbid_dtd=True)
    except ParseError as error:
        reason = str(error).partition(":")[0]
        raise UserError(f"is damaged XML: {reason}", path, error.position[0]) from None
    except defusedxml.DefusedXmlException:
        raise UserError("has a DOCTYPE, which ELAN never writes; remove it", path) from None
    except (LookupError, ValueError):
        raise UserError("declares an encoding that cannot be read; use UTF-8", path, 1) from None
    if root.tag != "ANNOTATION_DOCUMENT":
        raise UserError("is not an ELAN file: it has no ANNOTATION_DOCUMENT", path)
    _count_from_audio_start(root, path)
    return root


def _count_from_audio_start(root: Element, path: Path) -> None:
    """Where media are synchronised, ELAN counts from an offset into each of them."""
    header = _child(root, "HEADER")
    media = header.findall("MEDIA_DESCRIPTOR")
    audio = [each for each in media if each.get("MIME_TYPE", "").startswith("audio")] or media
    origin = _milliseconds(audio[0].attrib.pop("TIME_ORIGIN", "0"), "offset", path) if audio else 0
    if origin:
        header[:] = [child for child in header if child is audio[0] or child not in media]
    for slot in root.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]"):
        place = f"time slot {slot.get('TIME_SLOT_ID')!r}"
        slot.set("TIME_VALUE", str(origin + _milliseconds(slot.attrib["TIME_VALUE"], place, path)))


def _milliseconds(text: str, place: str, path: Path) -> int:
    if not re.fullmatch(r" *[0-9]{1,10} *", text):
        raise UserError(f"{place}: {text[:40]!r} is not a time in milliseconds", path)
    return int(text)


def _unzip(path: Path) -> bytes:
    try:
        with gzip.open(path) as stream:
            content = stream.read(MAX_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"is a damaged gzip file: {error}", path) from None
    check_size(len(content), path)
    return content


def _annotation_spans(root: Element, path: Path) -> dict[Element, Span]:
    """When each annotation is, including those that have no times of their own."""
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
    """Slots that have no time are spread evenly between their neighbours on the tier."""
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
    return {a: Span(*(seconds[a.get(key)] for key in _SLOT_REFERENCES)) for a in annotations}


def _damaged(tier: Element, annotation: Element, fault: str, path: Path) -> UserError:
    place = f"tier {tier.get('TIER_ID')!r}, annotation {annotation.get('ANNOTATION_ID')!r}"
    return UserError(f"{place}: {fault}", path)


def _keep_tiers(root: Element, names: set[str]) -> set[str]:
    """Remove all but the named tiers whose ancestors are named too, and say which stayed."""
    parents = {tier.get("TIER_ID"): tier.get("PARENT_REF") for tier in root.iterfind("TIER")}
    kept: set[str] = set()
    while more := {n for n in (names & parents.keys()) - kept if parents[n] in {None, *kept}}:
        kept |= more
    root[:] = [child for child in root if child.tag != "TIER" or child.get("TIER_ID") in kept]
    return kept


def _slots_in_use(root: Element) -> list[tuple[int, Element]]:
    """Each slot with the time to sort it by. One without a time stays after its predecessor."""
    used = {a.get(key) for a in root.iter("ALIGNABLE_ANNOTATION") for key in _SLOT_REFERENCES}
    slots, time = [], 0
    for slot in root.iterfind("TIME_ORDER/TIME_SLOT"):
        time = int(slot.get("TIME_VALUE", time))
        if slot.get("TIME_SLOT_ID") in used:
            slots.append((time, slot))
    return slots


def _ids(root: Element) -> Iterable[str]:
    return (e.get("ANNOTATION_ID") or e.get("TIME_SLOT_ID", "") for e in root.iter())


def _tier_element(tier: Tier, slots: list[tuple[int, Element]], numbers: Iterator[int]) -> Element:
    element = Element("TIER", LINGUISTIC_TYPE_REF=RECORD, TIER_ID=tier.name)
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
    ours = {_LAST_ID: str(last_id), _RECORDING: document.recording}
    ours[RECORD] = " ".join(document.record)
    header[:] = [child for child in header if child.get("NAME") not in ours]
    if document.media:
        relative, url = document.media
        name = url.rpartition("/")[2]
        # An older link to this file was relative to another folder. Others, such as a video, stay.
        header[:] = [c for c in header if not c.get("MEDIA_URL", "").endswith(f"/{name}")]
        link = {"MEDIA_URL": url, "MIME_TYPE": _mime_type(name), "RELATIVE_MEDIA_URL": relative}
        header.insert(0, Element("MEDIA_DESCRIPTOR", link))
    for key, value in ours.items():
        if value:
            SubElement(header, "PROPERTY", NAME=key).text = value


def _mime_type(name: str) -> str:
    """ELAN draws a waveform only for the type audio/x-wav."""
    suffix = Path(name).suffix.lower()
    return "audio/x-wav" if suffix == ".wav" else mimetypes.types_map.get(suffix, "audio/*")


def _child(root: Element, tag: str) -> Element:
    found = root.find(tag)
    return SubElement(root, tag) if found is None else found
