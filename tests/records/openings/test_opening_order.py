import pytest

from records.openings.order import opening_index, setup_number


@pytest.mark.parametrize("size", [1, 2, 12, 100, 5003])
def test_a_pairing_sees_every_opening_before_any_again(size):
    assert {opening_index(1, ("a", "b"), number, size) for number in range(size)} == set(range(size))


def test_the_entrants_may_come_in_either_order():
    assert opening_index(1, ("a", "b"), 7, 5003) == opening_index(1, ("b", "a"), 7, 5003)
    assert setup_number(1, ("a", "b"), 7) == setup_number(1, ("b", "a"), 7)


def test_an_entrant_rarely_meets_an_opening_twice():
    openings = [opening_index(1, ("a", f"gen{other}"), number, 5003) for other in range(30) for number in range(10)]
    assert len(set(openings)) >= 0.95 * len(openings)


def test_no_two_pairs_share_a_dealt_setup():
    pairings = [("a", f"gen{other}") for other in range(30)]
    assert len({setup_number(seed, each, n) for seed in (1, 2) for each in pairings for n in range(100)}) == 6000


def test_the_order_of_stored_tournaments_never_changes():
    assert [opening_index(1, ("a", "b"), number, 5003) for number in range(3)] == [1450, 968, 486]
    assert setup_number(1, ("a", "b"), 2) == 1523827523750054827
