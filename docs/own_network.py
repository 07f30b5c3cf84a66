"""Your own network and training loop, with the arena for games, gating and ratings: python own_network.py MINUTES"""

import sys
import time

import torch
from torch import nn
from torch.nn import functional

from arena import Arena
from players import apply_symmetries

MINUTES, GAMES, PAIRS = float(sys.argv[1]), *map(int, sys.argv[2:] or (80, 20))


class Net(nn.Module):
    def __init__(self, width=24):
        super().__init__()
        convolutions = (nn.Conv2d(inputs, width, 3, padding=1) for inputs in (20, width, width))
        self.board = nn.Sequential(*(layer for conv in convolutions for layer in (conv, nn.ReLU())))
        self.cells, self.rest = nn.Conv2d(width, 1, 1), nn.Linear(2 * width + 125, 26)

    def forward(self, x):  # [N, 809] to logits [N, 61] and values [N]
        planes = torch.cat([x[:, :288], x[:, 413:]], 1).reshape(-1, 19, 6, 6)
        is_doctor = (x[:, 288:313] * x[:, 338:363]).sum(1) * (1 - (x[:, 288:313] * x[:, 313:338]).sum(1))
        features = self.board(torch.cat([planes, is_doctor.reshape(-1, 1, 1, 1).expand(-1, 1, 6, 6)], 1))
        rest = self.rest(torch.cat([features.mean((2, 3)), features.amax((2, 3)), x[:, 288:413]], 1))
        return torch.cat([self.cells(features).flatten(1), rest[:, :25]], 1), (rest[:, 25] * (2 * is_doctor - 1)).tanh()


torch.manual_seed(0)
arena, net, deadline, recent = Arena("own.db"), Net(), time.monotonic() + 60 * MINUTES, []
optimiser = torch.optim.AdamW(net.parameters())
champion, generation = arena.register(net, name="own-0", generation=0, sims=16).name, 0
while generation == 0 or time.monotonic() < deadline:
    generation += 1
    # Alpha-beta's games are cheap and good. The champion's own show the network where its play leads.
    for player, games in (("alphabeta-1", 3 * GAMES), (champion, GAMES)):
        data = arena.selfplay(player, games=games, seed=generation)
        recent = [*recent[-9:], (data.observations, data.policy, data.legal, (data.outcome + data.value) / 2)]
    columns = [torch.cat([torch.from_numpy(part) for part in parts]) for parts in zip(*recent, strict=True)]
    optimiser.param_groups[0]["lr"] = 3e-3 / generation**0.5
    for rows in torch.randint(len(columns[0]), (12 * GAMES, 128)):
        x, policy, legal, value = apply_symmetries(*(c[rows] for c in columns), symmetry=torch.randint(8, (128,)))
        logits, values = net(x.float())
        loss = functional.cross_entropy(logits.masked_fill(~legal, -1e4), policy) + functional.mse_loss(values, value)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    candidate = arena.register(net, name=f"own-{generation}", generation=generation, sims=16).name
    if arena.match(candidate, champion, pairs=PAIRS).score > 0.5:
        champion = candidate
arena.tournament(pairs=PAIRS // 3 + 1)
for row in arena.elo().players:
    print(f"{row.name:10} {row.elo:5.0f} ±{row.high - row.elo:.0f}")
