"""Inferring a network's output conventions, and converting its outputs to policy logits and a value from −1 to 1.

*Output conventions* say what a network's outputs mean: whether the policy is logits or probabilities, what range the
value has, and which side the value is for.

A convention that the user declares is used. Otherwise the default convention is assumed, but the network is rejected if
its outputs clearly follow another one. The value's convention is tested by its correlation with the known results of
`decided_positions`.

In shapes, N is the number of positions. A *raw* policy [N, 61] or value ([N], or [N, 3] for win, draw and loss) is an
output in the network's own conventions.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from players.networks.backends.outputs import VALUE_SIGNS
from players.networks.layout import Conventions, Layout, PolicyForm, ValueFor, ValueForm
from players.networks.options import ReadOptions
from players.networks.validation.trial_positions import decided_positions
from players.networks.validation.untrained import looks_untrained
from referee.rules.state import Array
from referee.support.errors import ArenaError
from referee.support.suggestions import option

MASKED = -1e9
"""The finite logit that replaces −inf for a masked action, so that sums in the search stay finite."""
_BELOW_ANY_LOGIT = -100
"""Policy outputs at or below this number are treated as masks for illegal actions."""
_ROUNDING = 1e-3
_MIN_CORRELATION, _MIN_GAP = 0.4, 0.45
"""The two thresholds above which values are considered to predict game results.

The first is for the correlation between values and results. The second is for the mean value of won positions minus
that of lost positions, on the scale from −1 to 1. An untrained network can exceed both by chance.
"""
_SIDES_IN_WORDS = {"mover": "the side to move", "opponent": "the opponent", "doctor": "Doctor", "plague": "Plague"}
_BEYOND_CHANCE = 0.95
"""The correlation between a network's values and game results that is too high to come from random weights.

It does not apply to a network whose inputs show that a side is about to win, since even a random function of such
inputs can predict the result.
"""


class ConventionInDoubt(ArenaError):
    """Raised when a network's outputs clearly have a non-default meaning that the user did not declare.

    Examples are a policy of probabilities instead of logits, and a value for the opponent instead of the side to move.
    """


@dataclass(frozen=True, slots=True)
class ChanceTest:
    """A test of whether a correlation between a network's values and game results could be due to random weights.

    Attributes:
        layout: The network's layout.
        parameters: A function that returns the network's trainable tensors. It is called only if the values correlate
            with the results.
    """

    layout: Layout
    parameters: Callable[[], Iterable[Tensor]]

    def explains(self, side: ValueFor, correlation: float) -> bool:
        """Return whether a correlation between the network's values and the game results of `side` may be an accident.

        That requires the weights to look randomly initialised. The correlation must also be below `_BEYOND_CHANCE`,
        unless the network's inputs themselves show who is about to win.
        """
        # Inputs from the mover's perspective show threats, so even a random function of them can predict the result.
        is_given_away = not self.layout.reads_order and side in ("mover", "opponent")
        return (is_given_away or correlation < _BEYOND_CHANCE) and looks_untrained(self.parameters())


def converted(policy: Tensor, value: Tensor, conventions: Conventions | None) -> tuple[Tensor, Tensor]:
    """Convert a network's raw outputs to logits and scalar values.

    Args:
        policy: The raw policy [N, 61].
        value: The raw value, [N] or [N, 3].
        conventions: The network's conventions, or None for the defaults.

    Returns:
        Logits [N, 61], in which masked actions are `MASKED` rather than −inf, and values [N] on the scale from −1 to 1.
        The values keep the perspective of `conventions.value_for`, and are not clipped.
    """
    conventions = conventions or Conventions()
    return _logits(policy, conventions.policy_form), _signed(value, conventions)


def output_rows(policy: Tensor, value: Tensor, conventions: Conventions | None) -> Tensor:
    """Convert a raw policy and value as `converted` does, and join them into one tensor [N, 62] with the value last.

    One tensor needs only one copy from the device to the host.
    """
    logits, values = converted(policy, value, conventions)
    return torch.cat([logits, values[:, None]], 1)


def settle(
    policy: Tensor | None,
    value: Tensor | None,
    value_name: str,
    options: ReadOptions,
    chance: ChanceTest,
    usual_side: ValueFor = "mover",
) -> Conventions | None:
    """Determine how to interpret a network's policy and value (its conventions), from the options and the outputs.

    Args:
        policy: The raw policy [N, 61] for any positions, or None if the network has no policy head.
        value: The raw value, [M] or [M, 3], for the first M of `decided_positions`, or None if there is no value head.
        value_name: The name of the value output, which may show the order of three outcomes, as `wld` does.
        options: The conventions that the user declared.
        chance: The test that rules out accidental correlations with the game results.
        usual_side: The value's perspective if the user declared none.

    Returns:
        The conventions, or None if they are the defaults.

    Raises:
        ConventionInDoubt: If the outputs clearly follow a convention that was not declared.
        ArenaError: If the outputs contradict a declared convention.
    """
    doubts: list[str] = []
    policy_form = "logits" if policy is None else _policy_form(policy, options.get("policy_form"), doubts)
    found = Conventions(policy_form)
    if value is not None:
        form = _value_form(value, value_name, options.get("value_form"), chance, doubts)
        found = Conventions(policy_form, form, has_outcome_logits=value.dim() > 1 and not _sums_to_one(value))
        side = options.get("value_for") or _value_for(_signed(value, found).numpy(), usual_side, chance, doubts)
        found = Conventions(policy_form, form, side, found.has_outcome_logits)
    if doubts:
        raise ConventionInDoubt("; and ".join(doubts))
    return None if found == Conventions() else found


def _logits(policy: Tensor, form: PolicyForm) -> Tensor:
    """Convert a raw policy [N, 61] to logits [N, 61], with `MASKED` for masked actions."""
    if form == "logits":
        return policy.masked_fill(policy == -torch.inf, MASKED)
    is_masked = policy <= 0
    chances = policy.masked_fill(is_masked, 0.5)  # log(0) would give NaN gradients in training.
    logits = chances.log() if form == "probabilities" else chances.logit(eps=torch.finfo(policy.dtype).eps)
    return logits.masked_fill(is_masked, MASKED)


def _signed(value: Tensor, conventions: Conventions) -> Tensor:
    """Convert a raw value, [N] or [N, 3], to values [N] from −1 to 1. Three outcomes give P(win) − P(loss)."""
    if conventions.value_form == "signed":
        return value
    if conventions.value_form == "probability":
        return 2 * value - 1
    chances = value.softmax(1) if conventions.has_outcome_logits else value
    return chances[:, 0] - chances[:, conventions.value_form.index("l")]


def _policy_form(policy: Tensor, declared: PolicyForm | None, doubts: list[str]) -> PolicyForm:
    """Return what the user declared the policy to be, such as `probabilities`, or `logits` by default.

    If the network's policy output [N, 61] looks like something else, a message is appended to `doubts`.
    """
    entries = policy[~_masked_entries(policy)]
    if declared == "probabilities" and (entries < -_ROUNDING).any():
        raise ArenaError(
            f"the network's policy has negative numbers, so {option('policy_form', declared)} cannot be right; "
            "change that option or leave it out"
        )
    if declared == "sigmoid" and not _are_chances(entries):
        raise ArenaError(
            f"the network's policy has numbers outside 0 to 1, so {option('policy_form', declared)} cannot be right; "
            "change that option or leave it out"
        )
    # A policy that is the same for every action, such as an untrained one of zeros, means the same in any form.
    if declared is None and _are_chances(entries) and len(entries.unique()) > 1:
        is_softmax = (policy.clamp(min=0).sum(1) < 1.01).all()
        seen, form = ("probabilities", "probabilities") if is_softmax else ("between 0 and 1, like sigmoids", "sigmoid")
        doubts.append(
            f"the network's policy is {seen}, where logits are expected; {_remedy('policy_form', form, 'logits')}"
        )
    return declared or "logits"


def _masked_entries(policy: Tensor) -> Tensor:
    """Return a boolean tensor [N, 61] that is true where a policy output [N, 61] masks an action as illegal.

    Normally the masked entries are those of −100 or less. In two cases, every negative entry is treated as masked: if
    the network seems to mask with one fixed number, such as −1, or if the non-negative entries of each row sum to 1.
    """
    is_low, is_negative = policy <= _BELOW_ANY_LOGIT, policy < -_ROUNDING
    has_one_mark = len(policy[is_negative & ~is_low].unique()) == 1 and (policy > 0).any()
    return is_negative if has_one_mark or _sums_to_one(policy.clamp(min=0)) else is_low


def _value_form(
    value: Tensor, name: str, declared: ValueForm | None, chance: ChanceTest, doubts: list[str]
) -> ValueForm:
    """Return what a value output ([N] or [N, 3]) represents: `signed`, `probability`, `wdl` or `wld`.

    If the output seems to have a non-default form that the user did not declare, a message is appended to `doubts`.
    """
    if declared is not None:
        if (value.dim() > 1) != (declared in ("wdl", "wld")):
            count = "three numbers" if value.dim() > 1 else "one number"
            raise ArenaError(
                f"the network's value is {count}, so {option('value_form', declared)} cannot be right; "
                "change that option or leave it out"
            )
        if declared == "probability" and value.min() < -0.5:
            raise ArenaError(
                f"the network's values go as low as {value.min():.2f}, "
                f"so {option('value_form', declared)} cannot be right; change that option or leave it out"
            )
        return declared
    if value.dim() > 1:
        return _order_of_outcomes(value, name, chance, doubts)
    if not _are_chances(value) or not _side_followed(2 * value.numpy() - 1, chance):
        return "signed"
    doubts.append(
        "the network's value ranges from 0 to 1, where −1 to 1 is expected; "
        f"{_remedy('value_form', 'probability', 'signed')}"
    )
    return "probability"


def _order_of_outcomes(value: Tensor, name: str, chance: ChanceTest, doubts: list[str]) -> ValueForm:
    """Determine whether a raw value [N, 3] is ordered win/draw/loss or win/loss/draw.

    None of the test games was drawn, so the draw column is the one whose probability does not predict the results. If
    the outputs suggest win/loss/draw, and the output's name does not say so, a message is added to `doubts`.
    """
    if "wld" in name.lower():
        return "wld"
    chances = (value if _sums_to_one(value) else value.softmax(1)).numpy()
    middle, last = (_side_followed(2 * chances[:, column] - 1, chance) for column in (1, 2))
    if not middle or last:
        return "wdl"
    doubts.append(
        "the second of the network's three value outputs does not behave like a draw probability; "
        f"{_remedy('value_form', 'wld', 'wdl')}"
    )
    return "wld"


def _value_for(values: Array, usual: ValueFor, chance: ChanceTest, doubts: list[str]) -> ValueFor:
    """Return `usual`, the side that the value is assumed to be for, after testing that assumption.

    If the values [N] clearly predict the game results of another side, a message is appended to `doubts`.
    """
    side = _side_followed(values, chance)
    if side is not None and side != usual:
        doubts.append(
            f"in test games with known results, the network's value is for {_SIDES_IN_WORDS[side]} and not for "
            f"{_SIDES_IN_WORDS[usual]}; {_remedy('value_for', side, usual)}"
        )
    return usual


def _side_followed(values: Array, chance: ChanceTest) -> ValueFor | None:
    """Infer which side a network's value is for: the side to move, its opponent, Doctor or Plague.

    Args:
        values: Shape [N], from −1 to 1. The network's values for the first N of `decided_positions`.
        chance: The test that rules out accidental correlations.

    Returns:
        The side whose wins the values clearly predict. None if there is no such side, or if the match may be due to
        chance.
    """
    positions, gaps, correlations = decided_positions().first(len(values)), [], []
    for rows in (positions.is_doctor_to_move, ~positions.is_doctor_to_move):
        half_gap = np.mean(values[rows] * positions.results[rows])  # Half of the positions are won, half lost.
        gaps.append(2 * half_gap)
        correlations.append(half_gap / max(values[rows].std(), 1e-9))
    for side, signs in VALUE_SIGNS.items():
        gap, correlation = np.multiply(gaps, signs), np.multiply(correlations, signs)
        if gap.min() > _MIN_GAP / 4 and gap.mean() > _MIN_GAP and correlation.mean() > _MIN_CORRELATION:
            return None if chance.explains(side, correlation.mean()) else side
    return None


def _are_chances(numbers: Tensor) -> bool:
    """Return whether all elements of a tensor are between 0 and 1, allowing for rounding error."""
    return bool(((numbers >= 0) & (numbers <= 1 + _ROUNDING)).all())


def _sums_to_one(outcomes: Tensor) -> bool:
    """Return whether each row of a tensor [N, K] is a probability distribution, allowing for rounding error."""
    return _are_chances(outcomes) and bool(((outcomes.sum(1) - 1).abs() < 10 * _ROUNDING).all())


def _remedy(name: str, seen: str, usual: str) -> str:
    return f"confirm this with {option(name, seen)}, or override it with {option(name, usual)}"
