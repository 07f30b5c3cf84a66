"""The process that measures what one core does on bare batches: a network, with no search and no bus."""

import time

from records.weights import Weights
from referee.control import Beat, Private
from referee.lifeline import Lifeline


class Measure(Private):
    weights: Weights
    precision: str
    device: str
    start_at: float
    """By the wall clock, so that all cores are measured while all are busy."""
    seconds: float


def main() -> None:
    line: Lifeline[Measure] = Lifeline(Measure)
    order = line.wait()
    from players.networks.model import parse_model
    from players.networks.network import Network
    from referee.warm import warm_up

    network = Network(parse_model(order.weights.read()), order.precision, order.device)
    states = warm_up().state().repeat(64 if order.device == "cpu" else 1024)
    network.evaluate_states(states)
    time.sleep(max(0.0, order.start_at - time.time()))
    began, evaluations = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - began) < order.seconds:
        evaluations += len(network.evaluate_states(states)[1])
    line.send(Beat(evaluations=round(evaluations / elapsed)))
    line.exit()


if __name__ == "__main__":
    main()
