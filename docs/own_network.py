"""Your own network and training loop, with the arena for games and ratings: python own_network.py MINUTES"""

import sys
import time

import torch
from torch import nn
from torch.nn import functional

from arena import Arena
from players import apply_symmetries

MINUTES = float(sys.argv[1])
GAMES, ERROR = map(int, sys.argv[2:] or (400, 50))  # Games for each generation, and the ratings' error in Elo.
INPUTS, PLANES, BATCH = "lookahead-1", 64, 128


def convolution(inputs, outputs):
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


class Net(nn.Module):
    def __init__(self, width=32, blocks=3):
        super().__init__()
        self.stem = convolution(PLANES, width)
        self.blocks = nn.ModuleList(convolution(width, width) for _ in range(blocks))
        self.policy = nn.Conv2d(width, 2, 1)  # One plane for the board, and one for the compass.
        self.value = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1), nn.Tanh())

    def forward(self, planes):  # [N, 64, 6, 6] to logits [N, 61] and values [N]
        features = self.stem(planes)
        for block in self.blocks:
            features = features + block(features)
        cells, places = self.policy(features).unbind(1)
        logits = torch.cat([cells.flatten(1), places[:, :5, :5].flatten(1)], 1)
        return logits, self.value(features.mean((2, 3))).squeeze(1)


def learn(net, optimiser, games):
    """One pass over these games, with each position under a random symmetry."""
    arrays = games.inputs, games.policy, games.legal, 0.7 * games.value + 0.3 * games.outcome
    for rows in torch.randperm(games.positions).split(BATCH):
        batch = (torch.from_numpy(array)[rows] for array in arrays)
        planes, policy, legal, value = apply_symmetries(*batch, symmetry=torch.randint(8, rows.shape))
        logits, values = net(planes)
        loss = functional.cross_entropy(logits.masked_fill(~legal, -1e4), policy)
        optimiser.zero_grad()
        (loss + 3 * functional.mse_loss(values, value)).backward()
        optimiser.step()


torch.manual_seed(0)
arena, net, began, generation, recent = Arena("own.db"), Net(), time.monotonic(), 0, []
optimiser = torch.optim.AdamW(net.parameters())
name = arena.register(net, name="own-0", run="own", generation=0, inputs=INPUTS, sims=32).name
while generation == 0 or time.monotonic() < began + 60 * MINUTES:
    generation += 1
    optimiser.param_groups[0]["lr"] = 0.003 / generation**0.5
    # Alpha-beta's games are cheap and good. The network's own show it where its play leads.
    for player, count in (("alphabeta-1", 2 * GAMES), (name, GAMES // 2)):
        recent = [*recent[-3:], arena.selfplay(player, games=count, inputs=INPUTS, openings="balanced")]
    for games in recent:
        learn(net, optimiser, games)
    name = arena.register(net, name=f"own-{generation}", run="own", generation=generation, inputs=INPUTS, sims=32).name

arena.rate(error=ERROR)
print(*arena.generations().summary, sep="\n")
