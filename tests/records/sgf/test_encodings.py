import re
from pathlib import Path

import pytest

from arena.games.sgf_files import read_setups
from records import SgfError, read_sgf
from records.files.text import read_text
from records.sgf.reader import is_sgf, read_each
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
        ("镕基", "gb2312", "gbk"),
        ("碁功", "Big5", "cp950"),  # The last byte is a backslash.
        ("①表", "Shift_JIS", "cp932"),
        ("髙橋", "Windows-31J", "cp932"),
        ("医者", "x-euc-jp", "euc_jp"),
        ("똠방", "EUC-KR", "cp949"),
        ("Иван", " windows-1251 ", "cp1251"),
        ("€ José", "ISO-8859-1", "cp1252"),
        ("医生", "GBK", "utf-8-sig"),
        ("医生", "GB2312", "utf-16"),
        ("医生", "Big5", "utf-16-le"),
        ("José", "ISO-8859-1", "utf-32"),
        ("λ→β 😀", None, "utf-8"),
        ("gen™", None, "utf-8"),
        ("José", "UTF-16", "utf-8"),
        ("AIプレイヤー", "cp932", "cp932"),
        ("AlphaGo对Lee", "GB2312", "gb2312"),
        ("Dvořák", "ISO-8859-2", "iso8859-2"),
        ("plain", "no such thing", "ascii"),
        ("plain", "UTF-16", "ascii"),
    ],
)
def test_forms_that_need_no_guess(name, declared, encoding):
    data = game(name, declared, encoding)
    assert read(data) == [(name, "b", ())]
    assert is_sgf(data[:301])


@pytest.mark.parametrize("declared", [None, "ANSI", "hex", "UTF-16"])
def test_a_guess_is_reported(declared):
    ((doctor, _, (warning,)),) = read(game("José", declared, "cp1252"))
    assert doctor == "José"
    assert "(cp1252) was assumed" in warning and "encoding=" in warning


@pytest.mark.parametrize(
    ("name", "declared", "encoding", "cause"),
    [
        ("José", "UTF-8", "cp1252", "some bytes do not fit CA[UTF-8]"),
        ("café noir", "GB2312", "cp1252", "some bytes do not fit CA[GB2312]"),
        ("、", None, "shift_jis", "no known encoding is declared"),
    ],
)
def test_a_game_in_another_encoding_is_refused_until_that_is_given(name, declared, encoding, cause):
    data = game(name, declared, encoding)
    with pytest.raises(SgfError, match=f"{re.escape(cause)}.*encoding="):
        read(data)
    assert read(data, encoding=encoding) == [(name, "b", ())]


@pytest.mark.parametrize(
    ("name", "declared"),
    [("José", "ISO-8859-1"), ("Ян", "windows-1251"), ("José", "GB2312"), ("医生", "GBK"), ("医者です", "Shift_JIS")],
)
def test_a_file_saved_again_as_utf8_is_read_despite_its_stale_declaration(name, declared):
    assert read_sgf(game(name, declared, "utf-8"))[0].doctor.name == name


@pytest.mark.parametrize(("name", "declared"), [("小茅", "GB2312"), ("医生", "ISO-2022-JP")])
def test_bytes_that_fit_utf8_and_the_declaration_get_a_warning_that_names_the_option(name, declared):
    data = game(name, declared, declared)
    ((_, _, (warning,)),) = read(data)
    assert f"valid both as UTF-8 and as CA[{declared}]" in warning
    assert "encoding=" in warning
    assert read(data, encoding=declared) == [(name, "b", ())]


def test_a_byte_order_mark_overrides_the_option():
    assert read(game("José", None, "utf-8-sig"), encoding="gbk") == [("José", "b", ())]


def test_a_declaration_after_a_comment():
    data = game("医生", None, "gbk").replace(b"(;", b"(;GC[a; see CA[Big5\\]]CA[GBK]", 1)
    assert read(data) == [("医生", "b", ())]


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_a_damaged_character_is_reported_at_its_line(encoding):
    whole = game("医生", encoding, encoding)
    damaged = whole.replace(b"PB[b]", b"PB[b]GC[" + "医".encode(encoding)[:-1] + b" ]")
    (error,) = read_each(whole + damaged + whole)
    assert f"some bytes do not fit CA[{encoding}]" in error.cause
    assert error.line == whole.count(b"\n") + 1


def test_set_ups_are_read_whatever_the_encoding_of_their_names():
    Path("a.sgf").write_bytes(game("José", "UTF-8", "cp1252"))
    (position,) = read_setups([Path("a.sgf")], print)
    assert position.tiles == finished_game(3).tiles


@pytest.mark.parametrize("encoding", ["shift_jis", "cp932", "Windows-31J"])
def test_the_encoding_can_be_given(encoding):
    for declared in (None, "Big5"):
        assert read(game("医者です", declared, "shift_jis"), encoding=encoding) == [("医者です", "b", ())]


def test_a_given_encoding_must_exist_and_fit():
    data = game("医者です", None, "shift_jis")
    with pytest.raises(ArenaError, match="encoding='klingon' names no known encoding"):
        read(data, encoding="klingon")
    with pytest.raises(SgfError, match="some bytes do not fit encoding='utf-8'"):
        read(data, encoding="utf-8")


def test_an_error_mentions_the_guess_that_may_have_caused_it():
    with pytest.raises(SgfError, match="assumed"):
        read(game("余", None, "shift_jis"))  # The last byte is a closing bracket.


def test_a_collection_may_declare_its_encoding_only_once():
    data = game("医生", "GB2312", "gb2312") + game("瘟疫", None, "gb2312")
    assert read(data) == [("医生", "b", ()), ("瘟疫", "b", ())]


def test_a_collection_in_several_encodings_is_refused():
    data = game("José", "ISO-8859-1", "cp1252") + game("Zoë", "UTF-8", "utf-8")
    with pytest.raises(SgfError, match=r"declares both CA\[ISO-8859-1\] and CA\[UTF-8\].*encoding="):
        read(data)


def test_utf16_that_is_cut_inside_a_character_is_refused():
    with pytest.raises(SgfError, match="some bytes do not fit UTF-16"):
        read(game("Zoë", None, "utf-16")[:-101])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Müller", "gen™"])
def test_plain_text(name, encoding):
    text = "tiles,player,games\n" + f"UHUHHUUUHUHUHHHUHUUHUHUHUUHHUHUHUHHU,{name},10\n" * 3
    Path("a.csv").write_bytes(text.encode(encoding))
    assert read_text(Path("a.csv")) == text


def test_plain_text_in_no_likely_encoding_is_refused():
    Path("a.csv").write_bytes("player\n、".encode("shift_jis"))
    with pytest.raises(ArenaError, match=r"a\.csv: .* save it as UTF-8"):
        read_text(Path("a.csv"))


def test_other_files_do_not_look_like_sgf():
    assert not any(map(is_sgf, [b"", bytes(range(256)) * 9, b'{"sgf": "(;FF[4];B[aa])"}', b"notes (draft)"]))
