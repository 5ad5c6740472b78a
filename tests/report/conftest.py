import shutil

import numpy as np
import pytest

from pysnid.formats.audio import Audio, write_wav


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a folder's page from somewhere else, and fails on any error or outside request."""
    moved = tmp_path / "sent to Zoë #1"
    faults = []

    def note_request(request):
        if not request.url.startswith((moved.as_uri() + "/", "data:")):
            faults.append(request.url)

    with browser.new_page() as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", note_request)

        def visit(folder):
            shutil.move(folder, moved)
            page.goto((moved / "report.html").as_uri())
            return page

        visit.faults = faults
        yield visit
    assert faults == []


@pytest.fixture(scope="session")
def hum(tmp_path_factory):
    """Two minutes of a tone."""
    path = tmp_path_factory.mktemp("audio") / "hum.wav"
    write_wav(path, 0.1 * np.sin(2 * np.pi * 440 * np.arange(120 * 16_000) / 16_000))
    return Audio(path)


@pytest.fixture
def awkward_names():
    return ["</script><b>x</b>", '"><img src=x>', "A$AP & Ke$ha_^{", "李小龍", "مريم", "{{ 1 }}"]
