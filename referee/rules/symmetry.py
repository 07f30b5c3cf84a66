"""The eight symmetries of the square (rotations and reflections), applied to the board and the compass together."""

from referee.rules.bits import lowest
from referee.rules.geometry import SYMMETRIES
from referee.rules.state import NOWHERE, State
from referee.support.compile_cache import inner
from referee.types import CELLS


@inner
def _transform_mask(cells: int, symmetry: int) -> int:
    """Apply a symmetry to a bitmask of cells."""
    image = 0
    while cells:
        image |= 1 << SYMMETRIES[symmetry, lowest(cells)]
        cells &= cells - 1
    return image


@inner
def _transform_action(action: int, symmetry: int) -> int:
    """Apply a symmetry to a cell or a compass place. `NOWHERE` is unchanged."""
    return NOWHERE if action == NOWHERE else int(SYMMETRIES[symmetry, action])


@inner
def transform(s: State, symmetry: int, image: State) -> None:
    """Apply a symmetry to a state.

    Args:
        s: The state to transform. It is not changed.
        symmetry: A row of `SYMMETRIES`, from 0 to 7.
        image: A copy of `s`, which is overwritten with the transformed state.
    """
    for k in range(2):
        image.worlds[k], image.held[k] = _transform_mask(s.worlds[k], symmetry), _transform_mask(s.held[k], symmetry)
        image.colonies[k], image.settled[k] = (
            _transform_mask(s.colonies[k], symmetry),
            _transform_mask(s.settled[k], symmetry),
        )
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
