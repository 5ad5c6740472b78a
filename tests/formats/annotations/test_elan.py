"""ELAN's participants and linked media, written and read back by pympi, and the names of sounds."""

from dataclasses import replace
from pathlib import PurePosixPath, PureWindowsPath
from xml.etree.ElementTree import fromstring, tostring

import pympi
import pytest

from pysnid.errors import UserError
from pysnid.formats.annotations import FORMATS, read_timelines, write_annotations
from pysnid.formats.annotations.elan import read_eaf, without_folders, write_eaf
from pysnid.formats.annotations.elan_media import links_to, path_of, place_of, relative_link, url_of
from pysnid.formats.annotations.tiers import Document, Interval, Tier
from pysnid.timeline import Sound, Turn

REFRAIN = ["over the hill", "hey ho", "over the hill", "hey ho"]


def save(path, tiers, media=None):
    """Tiers are (name, participant, first second, texts); a text lasts 1 s, and 1 s follows it."""
    eaf = pympi.Eaf()
    for name, participant, first, texts in tiers:
        eaf.add_tier(name, part=participant)
        for index, text in enumerate(texts):
            start = 1000 * (first + 2 * index)
            eaf.add_annotation(name, start, start + 1000, text)
    for name, origin in (media or {}).items():
        (path.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (path.parent / name).touch()
        kind = "video/mp4" if name.endswith("mp4") else "audio/x-wav"
        eaf.add_linked_file(f"file:///D:/trip/{name}", f"./{name}", kind, origin)
    eaf.to_file(str(path))
    return path


def singers(path, tier=None):
    (turns,) = read_timelines(path, tier).values()
    return [turn.display_name for turn in turns]


@pytest.mark.parametrize("is_chosen", [False, True])
@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("verses", REFRAIN),
        ("lyrics", REFRAIN),
        ("Singer 1", REFRAIN),
        ("default", ["la"] * 4),
        ("default", ["茉莉花", "好一朵"] * 2),
        ("refrain", ["Hallelujah", "Amen"] * 2),
        ("tx@Alto", ["Hallelujah", "Amen"] * 2),
    ],
)
def test_the_participant_sang_the_words(tmp_path, name, texts, is_chosen):
    path = save(tmp_path / "a.eaf", [(name, "Alto", 0, texts)])
    assert singers(path, name if is_chosen else None) == ["Alto"] * 4


@pytest.mark.parametrize("choice", [None, "lyrics,answer"])
@pytest.mark.parametrize("other", [("notes", "Ana", 0), ("gestures", None, 0)])
def test_each_participant_sang_their_own_tier(tmp_path, choice, other):
    tiers = [("lyrics", "Ana", 0, REFRAIN), ("answer", "Bo", 1, REFRAIN), (*other, ["nods"] * 4)]
    assert singers(save(tmp_path / "a.eaf", tiers), choice) == ["Ana", "Bo"] * 4


@pytest.mark.parametrize("is_chosen", [False, True])
@pytest.mark.parametrize("name", ["singers", "Who", "singers@AB", "singer_names"])
def test_a_list_of_singers_gives_its_texts_whoever_its_participant_is(tmp_path, name, is_chosen):
    tiers = [(name, "AB", 0, ["alto", "tenor"]), ("lyrics", "AB", 0, REFRAIN)]
    assert singers(save(tmp_path / "a.eaf", tiers), name if is_chosen else None) == [
        "alto",
        "tenor",
    ]


def test_a_chosen_tier_of_names_gives_them(tmp_path):
    path = save(tmp_path / "a.eaf", [("voice", "AB", 0, ["Ana Maria", "Bo & Cy"])])
    assert singers(path, "voice") == ["Ana Maria", "Bo & Cy"]


def test_words_typed_over_our_turns_are_the_participants(tmp_path):
    turns = [Turn(0, 1, "singer1"), Turn(2, 3, "singer1"), Turn(4, 5, "singer1")]
    path = write_annotations(tmp_path, tmp_path, "eaf", "a", turns, None, 9)
    text = path.read_text().replace('TIER_ID="singer1"', 'TIER_ID="singer1" PARTICIPANT="Ana"')
    path.write_text(text.replace(">singer1<", ">hey ho<", 1).replace(">singer1<", ">Bo<", 1))
    assert singers(path) == ["Ana", "Bo", "Ana"]


def test_a_sound_among_a_participants_words(tmp_path):
    path = save(tmp_path / "a.eaf", [("verses", "Ana", 0, ["the sound of silence", "(speech)"])])
    assert singers(path) == ["Ana", "speech"]


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ("instrument.", Sound.INSTRUMENT),
        ("Speech:", Sound.SPEECH),
        ("(noise)", Sound.INSTRUMENT),
        ("[silence]", Sound.SILENCE),
        ("<Instrumental>", Sound.INSTRUMENT),
        ("Big Noise", Sound.SINGING),
    ],
)
def test_punctuation_makes_no_singer_of_a_sound_and_no_sound_of_a_singer(tmp_path, text, sound):
    (tmp_path / "a.txt").write_text(f"0\t1\tAna\n2\t3\t{text}\n")
    (tmp_path / "a.csv").write_text(f"start,end,singer\n0,1,Ana\n2,3,{text}\n")
    save(tmp_path / "a.eaf", [("who", None, 0, ["Ana", text])])
    for name in ("a.txt", "a.csv", "a.eaf"):
        assert [t.sound for t in read_timelines(tmp_path / name)["a"]] == [Sound.SINGING, sound]
    for format_ in FORMATS:
        turns = [Turn(0, 1, "s1", name=text)]
        path = write_annotations(tmp_path, tmp_path, format_, "b", turns, None, 9)
        (turn,) = read_timelines(path)["b"]
        assert (turn.sound, turn.display_name) == (Sound.SINGING, text)


def rewrite(source, target, recording, start):
    """Carry the notes over, through serialised XML, and add a turn at `start` in the recording."""
    read = read_eaf(source, [recording.name])
    notes = [tier for tier in read.tiers if tier.name == "notes"]
    tiers = (Tier("Ana", (Interval(start, start + 1, "Ana"),)), *notes)
    xml, media = fromstring(tostring(read.xml)), links_to(recording, target.parent)
    draft = source.with_name("draft")
    write_eaf(draft, Document(tiers, "tape", media, xml=xml))
    target.parent.mkdir(parents=True, exist_ok=True)
    return draft.replace(target)


def origins(path):
    """By the file that each relative link leads to."""
    return {
        (path.parent / link["RELATIVE_MEDIA_URL"]).resolve(): int(link.get("TIME_ORIGIN", 0))
        for link in pympi.Eaf(path).media_descriptors
    }


def first_time(path, tier):
    return pympi.Eaf(path).get_annotation_data_for_tier(tier)[0][0]


@pytest.mark.parametrize("start", [0, 5])
@pytest.mark.parametrize("analysed", ["video/camera.mp4", "tape.wav", "mic 2.wav"])
@pytest.mark.parametrize("offsets", [(4000, 1000, 2500), (1000, 4000, 0), (0, 0, 0)])
def test_linked_files_stay_linked_and_in_step(tmp_path, offsets, analysed, start, caplog):
    media = dict(zip(["video/camera.mp4", "tape.wav", "mic 2.wav"], offsets, strict=True))
    path = save(tmp_path / "a.eaf", [("notes", None, 2, ["clap"])], media)
    recording = tmp_path / analysed
    for folder in ("out", "far/away", "video", "."):
        path = rewrite(path, tmp_path / folder / "b.eaf", recording, start)
        found = origins(path)
        clap = first_time(path, "notes")
        assert {file: clap + origin for file, origin in found.items()} == {
            tmp_path / name: 2000 + origin for name, origin in media.items()
        }
        assert first_time(path, "Ana") + found[recording] == 1000 * start
        assert read_eaf(path).tiers[-1].intervals == (Interval(start, start + 1, "Ana"),)
        is_before_a_file = 1000 * start < media[analysed] - min(offsets)
        assert (min(found.values()) < 0) == is_before_a_file == ("begins" in caplog.text)
        assert next(iter(found.values())) >= 0


@pytest.mark.parametrize(
    ("names", "start"),
    [
        ([], 3),
        (["camera.mp4"], 6),
        (["trip/camera.mp4", "tape.wav"], 3),
        (["x.wav", "b/Tape.WAV"], 9),
        (["camera.flac"], 6),
        (["x"], 3),
    ],
)
def test_times_are_on_the_clock_of_the_recording(tmp_path, names, start):
    media = {"camera.mp4": 4000, "a/tape.wav": 1000, "b/tape.wav": 7000}
    path = save(tmp_path / "a.eaf", [("who", None, 2, ["Ana"])], media)
    assert read_eaf(path, names).tiers[-1].intervals == (Interval(start, start + 1, "Ana"),)


def test_our_guesses_are_not_moved_to_another_files_clock(tmp_path):
    path = save(tmp_path / "a.eaf", [], {"tape.wav": 1000, "camera.mp4": 4000})
    media = links_to(tmp_path / "tape.wav", tmp_path)
    write_eaf(path, replace(read_eaf(path), media=media, record=("pysnid:00000:A",)))
    with pytest.raises(UserError, match=r"use it with 'tape\.wav'"):
        read_eaf(path, ["camera.mp4"])


def test_links_follow_a_moved_folder_and_a_renamed_recording(tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    path = save(old / "a.eaf", [], {"tape.wav": 1000, "video/camera.mp4": 4000})
    kept = read_eaf(rewrite(path, old / "b.eaf", old / "tape.wav", 0))
    old.rename(new)
    recording = (new / "tape.wav").rename(new / "side A.wav")
    write_eaf(new / "c.eaf", replace(kept, media=links_to(recording, new)))
    assert origins(new / "c.eaf") == {recording: 0, new / "video/camera.mp4": 3000}


def test_a_file_that_is_away_stays_linked_to_its_place(tmp_path):
    path = save(tmp_path / "a.eaf", [], {"tape.wav": 0, "camera.mp4": 500})
    (tmp_path / "camera.mp4").unlink()
    path = rewrite(path, tmp_path / "out/b.eaf", tmp_path / "tape.wav", 0)
    assert origins(path) == {tmp_path / "tape.wav": 0, tmp_path / "camera.mp4": 500}


def test_a_file_to_hand_over_names_no_folder(tmp_path):
    eaf = pympi.Eaf(save(tmp_path / "a.eaf", [], {"video/camera.mp4": 4000, "tape.wav": 1000}))
    eaf.media_descriptors[1]["EXTRACTED_FROM"] = eaf.media_descriptors[0]["MEDIA_URL"]
    eaf.add_secondary_linked_file("file:///D:/trip/pitch.csv", "./pitch.csv", "text/plain")
    eaf.add_external_ref("er1", "ecv", "file:///D:/trip/words.ecv")
    eaf.to_file(str(tmp_path / "b.eaf"))
    kept = read_eaf(rewrite(tmp_path / "b.eaf", tmp_path / "c.eaf", tmp_path / "tape.wav", 0))
    before, path = tostring(kept.xml), tmp_path / "d.eaf"
    bare = without_folders(kept.xml)
    write_eaf(path, Document(kept.tiers, "tape", ("./tape.wav", "./tape.wav"), xml=bare))
    assert origins(path) == {tmp_path / "camera.mp4": 3000, tmp_path / "tape.wav": 0}
    for text in (path.read_text(), tostring(bare, "unicode")):
        assert not any(word in text for word in ("file:", "trip", tmp_path.name))
    assert tostring(kept.xml) == before


@pytest.mark.parametrize(
    ("file", "url"),
    [
        (PureWindowsPath(r"\\server\share\a b.wav"), "file://server/share/a b.wav"),
        (PureWindowsPath(r"C:\tapes\a.wav"), "file:///C:/tapes/a.wav"),
        (PurePosixPath("/tapes/a.wav"), "file:///tapes/a.wav"),
    ],
)
def test_urls_are_written_and_read_as_elan_has_them(file, url):
    assert url_of(file) == url
    assert place_of(url, type(file)("elsewhere")) == file
    assert relative_link(url, url_of(file.parent / "out")) == f"../{file.name}"
    assert relative_link(url, "file://server/other/out") == url


@pytest.mark.parametrize(
    ("link", "path"),
    [
        ("file:////server/share/a.wav", "//server/share/a.wav"),
        ("file://localhost/tapes/a.wav", "/tapes/a.wav"),
        ("file:/tapes/a.wav", "/tapes/a.wav"),
        ("file:/../a.wav", "../a.wav"),
        (r"..\tapes\a.wav", "../tapes/a.wav"),
    ],
)
def test_other_programs_links(link, path):
    assert str(path_of(link)) == path


@pytest.mark.parametrize(
    ("suffixes", "kind"),
    [
        ("wav WAV", "audio/x-wav"),
        ("mp3 flac aiff m4a opus au unheard", "audio/*"),
        ("mp4", "video/mp4"),
        ("MOV", "video/quicktime"),
        ("mpg", "video/mpeg"),
        ("avi mkv mts mxf", "video/*"),
    ],
)
def test_media_have_types_that_elan_knows(tmp_path, suffixes, kind):
    for suffix in suffixes.split():
        path = write_annotations(tmp_path, tmp_path, "eaf", "a", [], tmp_path / f"a.{suffix}", 1)
        assert pympi.Eaf(path).media_descriptors[0]["MIME_TYPE"] == kind
