import av
import pytest

from pysnid.formats.audio.writing import encode
from pysnid.items.item import Item
from pysnid.report.night import write_night_report


def test_each_song_plays_its_own_track(visit, hum, awkward_names, tmp_path):
    ana, bo, title, name = awkward_names[:4]
    songs = [Item(0, 10, (ana,), title), Item(50, 70, (ana, bo)), Item(70, 100, (), "Last")]
    files = ["01 Zoë #1 100% & co.m4a", "duets/02.mp3", "03.flac"]
    (tmp_path / "out" / "duets").mkdir(parents=True)
    for song, file, codec in zip(songs, files, ["aac", "libmp3lame", "flac"], strict=True):
        samples = hum.read()[song.start * 16_000 : song.end * 16_000]
        encode([samples], tmp_path / "out" / file, codec=codec)
    write_night_report(songs, files, tmp_path / "out", name=name, duration=100)
    page = visit(tmp_path / "out")

    def playing():
        page.wait_for_function("!player.paused && player.currentTime > 0")
        return pytest.approx(page.evaluate("player.duration"), abs=0.2)

    assert page.inner_text("h1") == name
    assert page.inner_text(".summary") == "1:40 · 3 songs · 2 singers"
    assert page.locator(".who").all_inner_texts() == [ana, bo, "Unknown"]
    assert page.locator(".play").all_inner_texts() == [title, "Song 2", "Last"]
    page.keyboard.press("Space")
    assert playing() == 10

    duet, sheet = page.locator("[data-index='1']"), page.locator(".ruler").bounding_box()
    assert duet.count() == 2
    middle = sheet["x"] + sheet["width"] / 2
    assert duet.last.bounding_box()["x"] == pytest.approx(middle, abs=1)
    duet.last.click()
    assert playing() == 20
    page.keyboard.press("ArrowRight")
    assert playing() == 30

    page.locator(".who").first.click()
    assert playing() == 10
    assert page.locator(".play:visible").all_inner_texts() == [title, "Song 2"]
    page.evaluate("player.currentTime = 9.9")
    page.wait_for_selector("#status:has-text('Song 2')")
    assert playing() == 20
    page.locator(".lane").last.click(position={"x": 2, "y": 2})  # Far from its only song.
    assert playing() == 30
    assert page.locator(".play:visible").count() == 3


def test_friends_can_step_download_and_see_the_song_on_a_lock_screen(visit, hum, tmp_path):
    songs, files = (
        [Item(0, 9, ("Ana",), "One"), Item(9, 18, ("Bo",), "Two")],
        ["1.flac", "2 #.flac"],
    )
    (tmp_path / "out").mkdir()
    for file in files:
        encode([hum.read()[:144_000]], tmp_path / "out" / file, codec="flac")
    write_night_report(songs, files, tmp_path / "out", name="Friday", duration=18)
    page = visit(tmp_path / "out")
    assert "pysnid" not in page.inner_text("body")
    for button, title, artist in (
        ("Next", "One", "Ana"),
        ("Next", "Two", "Bo"),
        ("Previous", "One", "Ana"),
    ):
        page.get_by_role("button", name=button).click()
        page.wait_for_function(
            "title => navigator.mediaSession.metadata?.title === title", arg=title
        )
        assert page.evaluate("navigator.mediaSession.metadata.artist") == artist
    assert page.locator("a[download]").last.get_attribute("href") == "./2%20%23.flac"

    def brightness():
        colour = page.evaluate("getComputedStyle(document.documentElement).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0])

    light = brightness()
    page.emulate_media(color_scheme="dark")
    assert brightness() < 64 < 192 < light


def test_clips_of_a_video_show_their_picture(visit, tmp_path):
    (tmp_path / "out").mkdir()
    with av.open(tmp_path / "out" / "01.mp4", "w") as clip:
        stream = clip.add_stream("libx264", 10, width=64, height=48)
        for frame in [*(av.VideoFrame(64, 48, "yuv420p") for _ in range(10)), None]:
            clip.mux(stream.encode(frame))
    write_night_report([Item(0, 1)], ["01.mp4"], tmp_path / "out", name="night", duration=1)
    page = visit(tmp_path / "out")
    page.click(".play")
    page.wait_for_function("player.videoWidth === 64")
    assert page.locator("video").is_visible()


def test_a_missing_track_is_named(visit, tmp_path):
    write_night_report([Item(0, 9)], ["Zoë.mp3"], tmp_path / "out", name="night", duration=9)
    page = visit(tmp_path / "out")
    page.click(".play")
    assert "Zoë.mp3" in page.wait_for_selector("#status:has-text('Cannot play')").inner_text()
    visit.faults.clear()


def test_a_night_without_songs_says_so(visit, tmp_path):
    write_night_report([], [], tmp_path / "out", name="night", duration=0)
    assert visit(tmp_path / "out").get_by_text("No songs were found").is_visible()
