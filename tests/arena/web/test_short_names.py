import random

import pytest

from arena.web.short_names import ShortNames

LONG = "resnet-20x256-selfplay-lr0.002-batch1024-run{}-generation-{:03}"


@pytest.mark.parametrize(
    ("names", "length", "short"),
    [
        ([LONG.format(7, 1), LONG.format(7, 2)], 24, "…generation-001"),
        ([LONG.format(7, 1), LONG.format(8, 2)], 24, "…run7-generation-001"),
        ([LONG.format(7, 1), LONG.format(8, 2)], 13, "…run7…001"),
        ([LONG.format(7, 1), "mcts-100"], 24, "resnet-2…-generation-001"),
        ([LONG.format(7, 1), LONG.format(7, 2), "vit" + LONG.format(7, 1)], 24, "resnet…generation-001"),
        (["gen1", "gen2"], 24, "gen1"),
    ],
)
def test_a_name_keeps_what_differs(names, length, short):
    assert ShortNames(names)(names[0], length) == short


def test_names_within_a_text_are_shortened():
    first, second = LONG.format(7, 1), LONG.format(7, 10)
    assert ShortNames([first, second])(f"{first} v {second}") == "…generation-001 v …generation-010"


def test_no_two_come_out_the_same():
    chance = random.Random(0)
    for _ in range(200):
        words = ("a", "b" * 30, "1", "22", "-", "-", "_", " ")
        names = {"".join(chance.choices(words, k=chance.randint(1, 9))) for _ in range(6)}
        assert len(set(map(ShortNames(names), names))) == len(names)
