"""The eight symmetries, applied to the board and the compass together."""

from referee.rules.bits import lowest
from referee.rules.geometry import SYMMETRIES
from referee.rules.state import NOWHERE, State
from referee.support.compile_cache import inner
from referee.types import CELLS


@inner
def _transform_mask(cells: int, symmetry: int) -> int:
    image = 0
    while cells:
        image |= 1 << SYMMETRIES[symmetry, lowest(cells)]
        cells &= cells - 1
    return image


@inner
def _transform_action(action: int, symmetry: int) -> int:
    return NOWHERE if action == NOWHERE else int(SYMMETRIES[symmetry, action])


@inner
def transform(s: State, symmetry: int, image: State) -> None:
    """Turn `image`, a copy of `s`, into the state that the same game reaches under `symmetry`."""
    for k in range(2):
        image.worlds[k], image.held[k] = _transform_mask(s.worlds[k], symmetry), _transform_mask(s.held[k], symmetry)
        image.colonies[k], image.settled[k] = _transform_mask(s.colonies[k], symmetry), _transform_mask(s.settled[k], symmetry)
        image.tokens[k] = _transform_action(s.tokens[k], symmetry)
        for world in range(2):
            image.characters[k, world] = _transform_action(s.characters[k, world], symmetry)
    image.fives, image.trail = _transform_mask(s.fives, symmetry), _transform_mask(s.trail, symmetry)
    image.unspread = _transform_mask(s.unspread, symmetry)
    image.place, image.origin = _transform_action(s.place, symmetry), _transform_action(s.origin, symmetry)
    for cell in range(CELLS):
        image.markers[SYMMETRIES[symmetry, cell]] = s.markers[cell]
    for k in range(s.route_length):
        image.route[k] = _transform_action(s.route[k], symmetry)
    for k in range(s.marked_count):
        image.marked[k] = _transform_action(s.marked[k], symmetry)
    if symmetry >= 4:
        image.dx = -image.dx
    for _ in range(symmetry % 4):
        image.dx, image.dy = -image.dy, image.dx
