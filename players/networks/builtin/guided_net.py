"""`GuidedNet`, the architecture that `arena train` creates. It uses the input encoding `planes-2`."""

from torch import Tensor, nn

from players.networks.builtin.arena_net import HIDDEN, ArenaNet
from players.networks.builtin.tower import Outputs
from players.networks.encoding import guided
from players.networks.layout import Layout
from referee.rules.state import Array


class GuidedNet(ArenaNet):
    """An `ArenaNet` whose inputs also include a one-turn lookahead (see `turn_facts`).

    The lookahead's scores are added to the policy logits and the pre-tanh value, so the network learns only a residual
    correction to them.
    """

    board_planes, summary_size = guided.BOARD_PLANES, guided.SUMMARY

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.action_facts = nn.Linear(guided.ACTION_FACTS, HIDDEN)

    def encode(self, states: Array) -> tuple[Array, ...]:
        return guided.encode(states)

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        summary, cover, places, actions = inputs
        policy, value = self.logits(features, summary, cover, places, self.action_facts(actions))
        for_policy, for_value = guided.guidance(summary, actions)
        return self.outputs(features, policy + for_policy, value + for_value, extra)
