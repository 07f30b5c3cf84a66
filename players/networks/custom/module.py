"""A custom `torch.nn.Module`, wrapped for exporting and for training."""

from torch import Tensor, nn

from players.networks.builtin.tower import Outputs, Trainable
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Heads, Layout
from players.networks.validation import conventions
from players.networks.validation.heads import policy_and_value
from referee.rules.state import Array
from referee.support.errors import ArenaError


class PolicyAndValue(nn.Module):
    """Wraps a module so that it returns just its policy and its value, in a container that any export can hold."""

    def __init__(self, module: nn.Module, heads: Heads | None) -> None:
        super().__init__()
        self.module, self._heads = module, heads

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor] | dict[str, Tensor]:
        both = policy_and_value(self.module(batch), batch.shape[0], self._heads)
        if self._heads is None:
            return both
        names = (self._heads.policy, self._heads.value)
        return {name: tensor for name, tensor in zip(names, both, strict=True) if name is not None}


class CustomNetwork(Trainable):
    """A module as the learner takes it. `layout` is what `checks.settled` found for it."""

    def __init__(self, module: nn.Module, layout: Layout) -> None:
        super().__init__()
        if layout.conventions and layout.conventions.value_for != "mover":
            raise ArenaError("the arena trains a value only for the side to move")
        self.layout, self.module = layout, module

    def encode(self, states: Array) -> tuple[Array, ...]:
        return (INPUTS[self.layout.inputs].encode(states),)

    def forward(self, batch: Tensor) -> Outputs:
        heads = policy_and_value(self.module(batch), len(batch), self.layout.outputs)
        return Outputs(*conventions.converted(*heads, self.layout.conventions))
