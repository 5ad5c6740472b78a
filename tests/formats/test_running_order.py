import pytest

from pysnid.errors import UserError
from pysnid.formats.running_order import read_running_order

ORDER = [(("Ana",), "Hello, Goodbye"), (("Zoë", "Bob"), "1999")]


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "order.txt").write_bytes(text.encode())
        return read_running_order(tmp_path / "order.txt")

    return written


@pytest.mark.parametrize(
    "text",
    [
        'singer,title\nAna,"Hello, Goodbye"\nZoë & Bob,1999',
        "\ufeffFriday;;\r\nSong;Artist;Name\r\nHello, Goodbye;Beatles;Ana\r\n;;\r\n1999;X;Zoë&Bob",
        "#\tSinger_Name\tSong Title\n1\tAna\tHello, Goodbye\n2\tZoë & Bob\t1999\n",
        "Played At,Performer,Song,Status\n2024-05-04 00:02:00,Zoë & Bob,1999,Skipped\n"
        '2024-05-03 23:58:00,Ana,"Hello, Goodbye",Played\n',
        "PiKaraoke - Play History\n\n1. 2024-05-03 23:58  Ana - Hello, Goodbye\n"
        "2. 2024-05-04 00:02  Zoë & Bob - 1999  (skipped)\n",
        'sep=,\nAna,"Hello, Goodbye"\nZoë & Bob,1999\n',
        "1;21:05;Ana;Hello, Goodbye;\n2;21:10;Zoë & Bob;1999;\n",
        "1.\tAna\tHello, Goodbye\n2.\tZoë & Bob\t1999\n",
        "Ana - Hello, Goodbye\n\n3. Zoë & Bob - 1999\n",
        "Friday\n\n1) Ana \u2013 Hello, Goodbye\n# A break\n2 - Zoë & Bob - 1999\n",
        "Tonight:\n- Ana: Hello, Goodbye\n- 9:10 pm Zoë & Bob: 1999\n",
    ],
)
def test_exports_tables_and_typed_lines(read, text):
    assert read(text) == ORDER


def test_only_the_first_spaced_dash_parts_a_line(read):
    text = "Anne-Marie - Queen - Flash\nOkafor, Ada - Help\n50 Cent -\n? - Jolene"
    assert read(text) == [
        (("Anne-Marie",), "Queen - Flash"),
        (("Okafor, Ada",), "Help"),
        (("50 Cent",), ""),
        ((), "Jolene"),
    ]


def test_one_column_is_enough(read):
    assert read("Singer\nAna\nBob\n") == [(("Ana",), ""), (("Bob",), "")]
    assert read("Title,Original artist\nFlash,Queen\n") == [((), "Flash")]


def test_an_artist_is_the_singer_only_for_want_of_another(read):
    assert read("artist,title\nAna,Flash\n") == [(("Ana",), "Flash")]
    assert read("Id;Title;Artist;Year;Duo\n7;Flash;Queen;1980;0\n") == [((), "Flash")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ana - Flash\nJolene\n", r":2: 'Jolene' may be a singer or a title; write"),
        ("Ana,Queen,Flash\nBob,ABBA,SOS\n", r":1: has more cells .* row of headings"),
        ("Ana,Flash\nBob,Hello, Goodbye\n", r":2: has more cells .* quotes"),
        ("Ana,Queen - Flash\nBob,ABBA - SOS\n", r":1: could be split at its comma or at its dash"),
        ("Ana,Flash\nBob,SOS\nJolene\n", r":3: this line has one cell"),
        ("1,Ana\n2,Bob\n", r":1: may hold singers or titles"),
        ("Sänger,Song\nAna,Flash\n", r":1: has the heading 'Song' among unknown ones"),
        ('Ana,Flash\nBob,"SOS\n', r":2: has a quote"),
        ("singer,title\n", r": lists no songs"),
        ("\n", r": lists no songs"),
    ],
)
def test_what_is_ambiguous_is_named_with_a_remedy(read, text, message):
    with pytest.raises(UserError, match=rf"order\.txt{message}"):
        read(text)
