"""Count the positions in each forward pass of `train`'s self-play, on the benchmark's simulated GPU.

Run `python -m tests.players.inference.self_play_passes`. docs/gpu.md quotes its figures.
"""

from unittest.mock import patch

import torch

from arena.bench.stand_in import _SimulatedDevice
from players.learning.config import TrainConfig
from players.learning.trainer import Trainer, first_tower

CONFIG = TrainConfig(blocks=1, channels=8, encoding="planes-1", teacher=False, tactics=False, reuse=0.01)


def trainer_on(device, config=CONFIG, workers=16, network=None, networks=_SimulatedDevice):
    """Return a trainer that treats `device` as a GPU, even if it is the CPU."""
    with (
        patch("players.learning.trainer.resolve_device", lambda _name: torch.device(device.type, device.index or 0)),
        patch("players.inference.local_device.ResidentNetworks", networks),
    ):
        return Trainer(config, network or first_tower(config), workers, "cuda")


def main():
    for games in (333, 1200):
        trainer = trainer_on(torch.device("cpu"))
        for _ in range(3):
            trainer.play(games, 0.0, lambda: None)
        batcher = trainer.service.gpu.batcher
        print(f"rounds of {games:,} games: {batcher.positions / batcher.passes:.0f} positions a pass")


if __name__ == "__main__":
    main()
