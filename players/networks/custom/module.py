"""Wrappers that adapt a custom `torch.nn.Module` for exporting and for training."""

from torch import Tensor, nn

from players.networks.builtin.tower import Outputs, Trainable
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Heads, Layout
from players.networks.validation import conventions
from players.networks.validation.heads import policy_and_value
from referee.rules.state import Array
from referee.support.errors import ArenaError


class PolicyAndValue(nn.Module):
    """A wrapper that returns only a module's policy and value, in a tuple or dict that `torch.export` can save.

    Args:
        module: The custom network.
        heads: The names of the policy and value outputs, or None to let `usual_heads` choose them.
    """

    def __init__(self, module: nn.Module, heads: Heads | None) -> None:
        super().__init__()
        self.module, self._heads = module, heads

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor] | dict[str, Tensor]:
        """Map inputs [N, ...] to the policy [N, 61] and the value ([N] or [N, 3]).

        The result is a tuple if `heads` is None, and otherwise a dict keyed by the names in `heads`.
        """
        both = policy_and_value(self.module(batch), batch.shape[0], self._heads)
        if self._heads is None:
            return both
        names = (self._heads.policy, self._heads.value)
        return {name: tensor for name, tensor in zip(names, both, strict=True) if name is not None}


class CustomNetwork(Trainable):
    """An adapter that gives a custom module the `Trainable` interface of the arena's training loop.

    Args:
        module: The custom network.
        layout: The layout that `checks.settled` determined for the module.

    Raises:
        ArenaError: If the module's value is not for the side to move.
    """

    def __init__(self, module: nn.Module, layout: Layout) -> None:
        super().__init__()
        if layout.conventions and layout.conventions.value_for != "mover":
            raise ArenaError(
                "this network cannot be trained, because its value head gives the value for another side than the side "
                "to move; change the value head to the mover's perspective"
            )
        self.layout, self.module = layout, module

    def encode(self, states: Array) -> tuple[Array, ...]:
        """Encode game states [N] as a tuple of one float32 array [N, ...], in the layout's input encoding."""
        return (INPUTS[self.layout.inputs].encode(states),)

    def forward(self, batch: Tensor) -> Outputs:
        """Map inputs [N, ...] to policy logits [N, 61] and values [N] on the scale from −1 to 1."""
        heads = policy_and_value(self.module(batch), len(batch), self.layout.outputs)
        return Outputs(*conventions.converted(*heads, self.layout.conventions))
