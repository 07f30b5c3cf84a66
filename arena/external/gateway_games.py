"""The order in which `arena gateway` plays games between two PathogenEngine clients, and each game's file name."""

from pathlib import Path

from arena.base.events import Emit, ignore
from arena.execution.schedule import Fixture, Schedule
from arena.games.sgf_files import FoundRecord, all_records, start_of_record
from players.agents.baselines import random_move
from records.seeds import derived_seed
from referee import ArenaError, Game
from referee.support.suggestions import option
from referee.types import Position

DOCTOR, PLAGUE = "the Doctor client", "the Plague client"


class GatewayGames:
    """The games that `arena gateway` has yet to play: `batch` on each set-up (starting position), minus those saved.

    There can be millions, of which the clients may play only a few, so fixtures (scheduled games) are created lazily.
    The games of the set-up file `FILE` are saved as `FILE.0`, `FILE.1` and so on, numbered consecutively across all the
    set-ups in that file.

    Attributes:
        saved_before: The number of these games that were already in `save_dir`.
        due: The number of games left to play.
    """

    def __init__(self, load_dir: Path, save_dir: Path, batch: int, seed: int, emit: Emit) -> None:
        self._batch, self._seed = batch, seed
        self._setups = all_records([load_dir], emit)
        self._stems = [save_dir / _name_within(load_dir, setup) for setup in self._setups]
        self._saved = self._saved_numbers(save_dir)
        self.saved_before = len(self._saved)
        self.due = batch * len(self._setups) - self.saved_before

    def schedule(self) -> Schedule:
        """Return the remaining games in the order of play: each set-up once, then each a second time, and so on."""
        setup_numbers, schedule = range(len(self._setups)), Schedule()
        numbers = (
            setup_number * self._batch + repeat for repeat in range(self._batch) for setup_number in setup_numbers
        )
        schedule.add((DOCTOR, PLAGUE), (self._fixture(n) for n in numbers if n not in self._saved), self.due)
        return schedule

    def path_of(self, fixture: Fixture) -> Path:
        """Return the path at which to save the game of a fixture (a scheduled game)."""
        return Path(f"{self._stems[fixture.number // self._batch]}.{self._file_number(fixture.number)}")

    def _file_number(self, number: int) -> int:
        """Return the number at the end of a saved game's file name, given the game's number in the schedule."""
        setup_number, repeat = divmod(number, self._batch)
        return self._setups[setup_number].index * self._batch + repeat

    def _fixture(self, number: int) -> Fixture:
        setup_number = number // self._batch
        start = start_of_record(self._setups[setup_number].record)
        seed = derived_seed(
            self._seed, self._stems[setup_number].name.encode(errors="replace"), self._file_number(number)
        )
        game = Game(start.tiles, start.history)
        while game.turn == 0:  # The TCP protocol has no set-up phase, so finish the set-up at random.
            game.play(random_move(game, seed)[0])
        return Fixture(DOCTOR, PLAGUE, number, Position(game.tiles, game.history), self._seed)

    def _saved_numbers(self, save_dir: Path) -> set[int]:
        """Return the schedule numbers of the games that are already saved in `save_dir`."""
        setup_numbers = {
            (self._stems[setup_number], setup.index): setup_number for setup_number, setup in enumerate(self._setups)
        }
        saved = set()
        for path in save_dir.rglob("*"):
            if path.suffix[1:].isdecimal():
                index, repeat = divmod(int(path.suffix[1:]), self._batch)
                if (setup_number := setup_numbers.get((path.with_suffix(""), index))) is not None:
                    if (path.with_suffix(""), 1) in setup_numbers:
                        self._check_setup(path, setup_number)
                    saved.add(setup_number * self._batch + repeat)
        return saved

    def _check_setup(self, saved: Path, setup_number: int) -> None:
        """Raise `ArenaError` if a saved game did not start from the set-up that its file name implies.

        When one file holds several set-ups, the numbering of their games depends on `batch`, so a changed `batch`
        causes this.
        """
        setup, game = start_of_record(self._setups[setup_number].record), all_records([saved], ignore)[0].record
        if game.tiles != setup.tiles or not game.history.startswith(setup.history):
            raise ArenaError(
                f"{saved} was saved with another {option('batch')} or other set-ups; "
                f"use the same ones as before, or choose another {option('save_dir')}"
            )


def _name_within(load_dir: Path, setup: FoundRecord) -> Path:
    """Return the path of a set-up's file relative to `load_dir`, with any `..` removed."""
    name = Path(setup.path.name) if setup.path == load_dir else setup.path.relative_to(load_dir)
    return Path(*(part for part in name.parts if part != ".."))  # A path in an archive may contain `..`.
