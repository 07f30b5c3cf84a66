import codecs
import re

import pytest

from records import SgfError, read_sgf
from records.sgf.reader import is_sgf, read_each
from records.text import decode
from referee import ArenaError
from tests.support import finished_game, sgf_of

TEMPLATE = re.sub(r"AP\[.*?\]", "", sgf_of(finished_game(3), "NAME", "b"))


def game(name, declared, encoding):
    return TEMPLATE.replace("CA[UTF-8]", f"CA[{declared}]" if declared else "").replace("NAME", name).encode(encoding)


def read(data, **options):
    return [(record.doctor.name, record.plague.name, record.warnings) for record in read_sgf(data, **options)]


@pytest.mark.parametrize(
    ("name", "declared", "encoding"),
    [
        ("小茅", "GB2312", "gb2312"),  # These bytes are valid UTF-8 too.
        ("镕基", "gb2312", "gbk"),
        ("碁功", "Big5", "cp950"),  # The last byte is a backslash.
        ("①表", "Shift_JIS", "cp932"),
        ("髙橋", "Windows-31J", "cp932"),
        ("医者", "x-euc-jp", "euc_jp"),
        ("医者", "ISO-2022-JP", "iso2022_jp"),
        ("똠방", "EUC-KR", "cp949"),
        ("Иван", " windows-1251 ", "cp1251"),
        ("€ José", "ISO-8859-1", "cp1252"),
        ("医生", "GBK", "utf-8-sig"),
        ("医生", "GB2312", "utf-16"),
        ("医生", "Big5", "utf-16-le"),
        ("José", "ISO-8859-1", "utf-32"),
        ("λ→β 😀", None, "utf-8"),
        ("plain", "no such thing", "ascii"),
        ("plain", "UTF-16", "ascii"),
    ],
)
def test_forms_that_need_no_guess(name, declared, encoding):
    data = game(name, declared, encoding)
    assert read(data) == [(name, "b", ())]
    assert is_sgf(data[:301])


@pytest.mark.parametrize(
    ("name", "declared", "encoding", "assumed"),
    [
        ("José", None, "cp1252", "cp1252"),
        ("José", "UTF-8", "cp1252", "cp1252"),
        ("José", "US-ASCII", "cp1252", "cp1252"),
        ("José", "ANSI", "cp1252", "cp1252"),
        ("José", "hex", "cp1252", "cp1252"),
        ("José", "ISO-8859-1", "utf-8", "UTF-8"),
        ("医生", "GB2312", "utf-8", "UTF-8"),
        ("José", "UTF-16", "utf-8", "UTF-8"),
    ],
)
def test_a_guess_is_reported(name, declared, encoding, assumed):
    ((doctor, _, (warning,)),) = read(game(name, declared, encoding))
    assert doctor == name and assumed in warning and "assumed" in warning


def test_a_declaration_decides_even_when_it_is_doubtful():
    ((doctor, _, (warning,)),) = read(game("医生", "GBK", "utf-8"))
    assert doctor == "医生".encode().decode("gbk") and "encoding='utf-8'" in warning


def test_a_declaration_after_a_comment():
    data = game("医生", None, "gbk").replace(b"(;", b"(;GC[a; see CA[Big5\\]]CA[GBK]", 1)
    assert read(data) == [("医生", "b", ())]


@pytest.mark.parametrize(("declared", "encoding"), [("UTF-8", "utf-8"), (None, "utf-8"), ("GBK", "gbk")])
def test_a_damaged_character_spoils_no_name(declared, encoding):
    data = game("医生", declared, encoding).replace(b"PB[b]", b"PB[b]GC[" + "医".encode(encoding)[:-1] + b" ]")
    ((doctor, plague, warnings),) = read(data)
    assert (doctor, plague, len(warnings)) == ("医生", "b", 1)


def test_the_encoding_can_be_given():
    data = game("医者です", None, "shift_jis")
    assert "assumed" in read(data)[0][2][0]
    for given in (data, game("医者です", "Big5", "shift_jis")):
        assert read(given, encoding="shift_jis") == [("医者です", "b", ())]
    with pytest.raises(ArenaError, match="encoding='klingon' names no known encoding"):
        read(data, encoding="klingon")


def test_an_error_mentions_the_guess_that_may_have_caused_it():
    with pytest.raises(SgfError, match="assumed"):
        read(game("江", None, "shift_jis"))  # The last byte is a closing bracket.


def test_each_game_of_a_collection_has_its_own_encoding():
    forms = [
        ("小茅", "GB2312", "gb2312"),
        ("瘟疫", None, "gb2312"),
        ("Zoë", None, "utf-8-sig"),
        ("碁功", "Big5", "cp950"),
    ]
    data = b"".join(game(*form) for form in [*forms, ("José", "UTF-8", "cp1252"), ("Zoë", "UTF-8", "utf-8")])
    found = read(data.replace(b"\n", b"\r\n"))
    assert [name for name, _, _ in found] == ["小茅", "瘟疫", "Zoë", "碁功", "José", "Zoë"]
    assert [len(warnings) for _, _, warnings in found] == [0, 0, 0, 0, 1, 0]


def test_utf16_that_is_cut_inside_a_character():
    first, second = read_each(codecs.BOM_UTF16_LE + (game("Zoë", None, "utf-16-le") * 2)[:-101])
    assert first.doctor.name == "Zoë" and "cut short" in second.cause


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_plain_text(encoding):
    text = "tiles,player,games\n" + "UHUHHUUUHUHUHHHUHUUHUHUHUUHHUHUHUHHU,Müller,10\n" * 3
    assert decode(text.encode(encoding)) == text


def test_other_files_do_not_look_like_sgf():
    assert not any(map(is_sgf, [b"", bytes(range(256)) * 9, b'{"sgf": "(;FF[4];B[aa])"}', b"notes (draft)"]))
