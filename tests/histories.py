"""Folders of checkpoints, generated from a known training history in the many ways that trainers name them."""

import itertools
from datetime import datetime, timedelta

SETTINGS = {
    "lr": ["0.1", "0.01", "0.003", "3e-4"],
    "seed": ["0", "1", "42"],
    "n_step": ["3", "5", "10"],
    "max_epoch": ["50", "100"],
    "resnet": ["64", "128", "256"],
    "model_v": ["1", "2", "3"],
    "trial": ["1", "2", "10"],
    "noise": ["0.25", "0.50"],
    "": ["wide", "deep", "slim"],
}
HARD_CASES = [
    [run.split() for run in runs.split("|")]
    for runs in [
        "step_5000000.pt step_9000000.pt step_10000000.pt",
        "step_500.pt step_1_000.pt step_1_500.pt step_2,000.pt",
        "step_500k.pt step_1M.pt step_1.5M.pt",
        "t_n_step=3/iter_1.pt t_n_step=3/iter_2.pt | t_n_step=5/iter_1.pt t_n_step=5/iter_2.pt",
        "max_epoch=50/model_1.pt max_epoch=50/model_3.pt | max_epoch=90/model_2.pt max_epoch=90/model_4.pt",
        "lr=0.1-epoch=1.ckpt lr=0.1-epoch=2.ckpt | lr=0.01-epoch=1.ckpt lr=0.01-epoch=2.ckpt",
        "resnet_64_gen1.pt resnet_64_gen2.pt | resnet_128_gen1.pt resnet_128_gen2.pt",
        "model_v1/iter_1.pt model_v1/iter_3.pt | model_v2/iter_2.pt model_v2/iter_4.pt",
        "epoch=1-val/loss=1.92.ckpt epoch=2-val/loss=1.31.ckpt epoch=10-val/loss=0.88.ckpt",
        "best_model_9_val_acc=0.77.pt best_model_10_val_acc=0.8.pt best_model_14_val_acc=0.81.pt",
        "epoch=1-reward=-0.92.ckpt epoch=2-reward=-0.31.ckpt epoch=3-reward=0.12.ckpt",
        "model_20250301_235000.pt model_20250302_013000.pt",
        "b6c96-s9000192-d123/model.ckpt b6c96-s10000384-d4567/model.ckpt",
        "000001-zulu.pt 000002-golden-eagle.pt 000010-alpha.pt",
        "model_50000_steps.pt model_100000_steps.pt",
        "model_epoch_3/data/model.pth model_epoch_12/data/model.pth",
        "model-3kx9a1bq:v1/model.ckpt model-3kx9a1bq:v10/model.ckpt | model-7f2m0zzp:v2/model.ckpt",
        "20240901_gen1/net.pth 20240902_gen2/net.pth | 20240905_gen2/net.pth 20240906_gen3/net.pth",
        "gen1/game.pth.4 gen1/game.pth.12 gen1/game.pth gen2/game.pth.4",
    ]
]
"""Each is a list of runs, and each run a list of paths in the true order."""


def _abbreviated(count):
    if count >= 10**6:
        return f"{count / 10**6:g}M"
    return f"{count // 1000}k" if count >= 1000 and count % 1000 == 0 else str(count)


def _counter_style(random):
    """Returns a function from a checkpoint's count and time to the text that counts, and the counts' scale."""
    word = random.choice(
        ["gen", "generation", "iter", "iteration", "epoch", "step", "global_step", "ckpt", "checkpoint"]
    )
    sep, prefix = random.choice(["", "_", "-", "=", "."]), random.choice(["", "", "model_", "best_model-", "az_"])
    width, clock = random.choice([0, 0, 3, 8]), random.choice(["%Y%m%d_%H%M%S", "%Y-%m-%d_%H-%M-%S", "%Y%m%d-%H%M"])
    scale = random.choice([1, 1, 5, 250, 10**6])
    return random.choice(
        [
            *[(lambda count, _: f"{prefix}{word}{sep}{count:0{width}}", scale)] * 5,
            (lambda count, _: f"step{sep}{_abbreviated(count)}", 250_000),
            (lambda count, _: f"epoch={count // 391}-step={count}", 200),
            (lambda count, _: f"{prefix}{count}_steps", 5000),
            (lambda count, _: f"{prefix or 'model_'}{count:0{width}}", scale),
            (lambda count, _: f"b6c96-s{count}-d{count // 7 + 100}", 1_000_064),
            (lambda _, time: f"model_{time:{clock}}", 1),
        ]
    )


def _decoration_style(random):
    """Returns a function that adds to a name what changes from one of a run's files to the next."""
    metric = random.choice(["val_loss", "val_acc", "reward", "elo", "kl", "val/loss"])
    sep, joiner, digits = random.choice(["=", "=", "_", ""]), random.choice("-_"), random.choice([2, 3, 4])
    low = -1 if metric == "reward" else 0
    return random.choice(
        [
            *[lambda name, _: name] * 3,
            *[lambda name, _: f"{name}{joiner}{metric}{sep}{random.uniform(low, 2):.{digits}f}"] * 3,
            lambda name, time: f"{time:%Y%m%d}_{name}",
            lambda name, time: f"{name}{joiner}{time:%Y-%m-%dT%H-%M-%S}",
            lambda name, _: f"{name}{joiner}{random.getrandbits(48):012x}",
        ]
    )


def generate(random, most_checkpoints=12):
    """Return each run of a random experiment as a list of relative paths, in the true order of training."""
    keys = random.sample(list(SETTINGS), random.choice([0, 1, 1, 2]))
    grid = list(itertools.product(*(random.sample(SETTINGS[key], 2) for key in keys)))
    (counted, scale), decorated = _counter_style(random), _decoration_style(random)
    sep, where = random.choice(["=", "", "_"]), random.choice(["folders", "folder", "file"])
    middle = random.choice(["", "checkpoints/", "out/models/"])
    ending = random.choice([".pt", ".pt", ".ckpt", ".pth.tar", ".safetensors", "/model.pt", "/data/model.pth"])
    runs, is_staggered = [], random.random() < 0.3
    for values in random.sample(grid, random.randint(min(2, len(grid)), len(grid))):
        settings = [f"{key}{sep}{value}" if key else value for key, value in zip(keys, values, strict=True)]
        folder = {"folders": "/".join(settings), "folder": "-".join(settings), "file": ""}[where]
        prefix = "".join(f"{setting}-" for setting in settings) if where == "file" else ""
        count = random.randint(0, 9) if is_staggered else 0
        time, paths = datetime(2025, 2, 28, 22) + timedelta(minutes=random.randrange(3000)), []
        for _ in range(random.choice([1, 2, 3, random.randint(1, most_checkpoints), most_checkpoints])):
            count += random.choice([1, 1, 2, 7]) if is_staggered else 1
            time += timedelta(minutes=random.randint(5, 900))
            name = decorated(counted(count * scale, time), time)
            paths.append(f"exp/{folder}/{middle}{prefix}{name}{ending}".replace("//", "/"))
        runs.append(paths)
    return runs


def verdict(runs, found):
    """Judge what was found, a (run, order key) or None for each path: `true`, `no order`, or what is wrong."""
    claimed = {}
    for number, paths in enumerate(runs):
        for index, path in enumerate(paths):
            if found[path] is not None:
                claimed.setdefault(found[path][0], []).append((found[path][1], number, index))
    for members in claimed.values():
        if len({number for _, number, _ in members}) > 1:
            return "two runs are mixed"
        if len({key for key, _, _ in members}) < len(members):
            return "two checkpoints share a position"
        if sorted(members) != sorted(members, key=lambda member: member[2]):
            return "the order is wrong"
    if len(claimed) > len({members[0][1] for members in claimed.values()}):
        return "a run is split"
    return "true" if all(found[path] for paths in runs if len(paths) > 1 for path in paths) else "no order"
