"""Other tools' tables are read rightly or refused."""

import pytest

from pysnid.errors import UserError
from pysnid.formats.annotations import read_timelines
from pysnid.timeline import sung


def read(tmp_path, text):
    (tmp_path / "tape.csv").write_text(text)
    timelines = read_timelines(tmp_path / "tape.csv")
    return [(id_, *turn.span, turn.label) for id_, own in timelines.items() for turn in sung(own)]


@pytest.mark.parametrize(
    "text",
    [
        "labels\tstart\tstop\nAna\t1\t3\nnoEnergy\t3\t4\nmusic\t4\t5\n",
        "start,duration,speaker\n1,2,Ana\n",
        "onset,offset,label\n1,3,Ana\n",
        ",Start Time (s),End Time (s),text,speaker_id\n0,1,3,la la,Ana\n",
        "start,end,name,artist\n1,3,Jolene,Ana\n",
        "start,end,name,notes\n1,3,Ana,loud\n",
        "start,end,label,sound\n1,3,Ana,singing\n3,4,collector,speech\n",
        "filename,start,end,singer\ntape,1,3,Ana\n",
    ],
)
def test_read_rightly(tmp_path, text):
    assert read(tmp_path, text) == [("tape", 1, 3, "Ana")]


def test_a_column_of_files_keeps_their_turns_apart(tmp_path):
    found = read(tmp_path, "file,start,end,singer\na.wav,1,3,Ana\nb.wav,1,3,Bo\n")
    assert [(id_.partition(".")[0], label) for id_, *_, label in found] == [
        ("a", "Ana"),
        ("b", "Bo"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("start,end,name,label\n1,3,Jolene,Ana\n", "which column"),
        ("start,end,text,voice\n1,3,la la,Ana\n", "which column"),
        ("start,end,speaker,performer\n1,3,Bo,Ana\n", "which column"),
        ("start,end,village\n1,3,Foix\n", "which column"),
        ("start,offset,singer\n1,3,Ana\n", "end or duration"),
        ("1,3,Ana\n", "needs a header"),
    ],
)
def test_refused(tmp_path, text, cause):
    with pytest.raises(UserError, match=cause):
        read(tmp_path, text)
