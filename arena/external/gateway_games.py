"""The games that `arena gateway` is to play, and the file of each."""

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
    """`batch` games on each set-up, less those whose files are there already.

    That can be millions, of which the clients may play only a few, so a fixture is made only when its turn comes.
    A game's file is named after its set-up's, with a number that counts on through the set-ups of that file.
    """

    def __init__(self, load_dir: Path, save_dir: Path, batch: int, seed: int, emit: Emit) -> None:
        self._batch, self._seed = batch, seed
        self._setups = all_records([load_dir], emit)
        self._stems = [save_dir / _name_within(load_dir, setup) for setup in self._setups]
        self._saved = self._saved_numbers(save_dir)
        self.saved_before = len(self._saved)
        self.due = batch * len(self._setups) - self.saved_before

    def schedule(self) -> Schedule:
        """In the order of play: each set-up once, then each again, and so on."""
        places, schedule = range(len(self._setups)), Schedule()
        numbers = (place * self._batch + repeat for repeat in range(self._batch) for place in places)
        schedule.add((DOCTOR, PLAGUE), (self._fixture(n) for n in numbers if n not in self._saved), self.due)
        return schedule

    def path_of(self, fixture: Fixture) -> Path:
        return Path(f"{self._stems[fixture.number // self._batch]}.{self._file_number(fixture.number)}")

    def _file_number(self, number: int) -> int:
        place, repeat = divmod(number, self._batch)
        return self._setups[place].index * self._batch + repeat

    def _fixture(self, number: int) -> Fixture:
        place = number // self._batch
        start = start_of_record(self._setups[place].record)
        seed = derived_seed(self._seed, self._stems[place].name.encode(errors="replace"), self._file_number(number))
        game = Game(start.tiles, start.history)
        while game.turn == 0:  # The TCP protocol has no set-up.
            game.play(random_move(game, seed)[0])
        return Fixture(DOCTOR, PLAGUE, number, Position(game.tiles, game.history), self._seed)

    def _saved_numbers(self, save_dir: Path) -> set[int]:
        """The numbers of the fixtures that have a file."""
        places = {(self._stems[place], setup.index): place for place, setup in enumerate(self._setups)}
        saved = set()
        for path in save_dir.rglob("*"):
            if path.suffix[1:].isdecimal():
                index, repeat = divmod(int(path.suffix[1:]), self._batch)
                if (place := places.get((path.with_suffix(""), index))) is not None:
                    if (path.with_suffix(""), 1) in places:
                        self._check_setup(path, place)
                    saved.add(place * self._batch + repeat)
        return saved

    def _check_setup(self, saved: Path, place: int) -> None:
        """Where a file has several set-ups, the numbers of their games depend on the size of the batch."""
        setup, game = start_of_record(self._setups[place].record), all_records([saved], ignore)[0].record
        if game.tiles != setup.tiles or not game.history.startswith(setup.history):
            raise ArenaError(
                f"{saved} was saved with another {option('batch')} or other set-ups; "
                f"give the same as then, or another {option('save_dir')}"
            )


def _name_within(load_dir: Path, setup: FoundRecord) -> Path:
    name = Path(setup.path.name) if setup.path == load_dir else setup.path.relative_to(load_dir)
    return Path(*(part for part in name.parts if part != ".."))  # An archive may hold any path.
