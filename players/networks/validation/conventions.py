"""What the numbers of a network's heads mean: finding that out, and turning them into logits and the mover's value.

What the user declares is taken. Otherwise the arena's own convention is, unless the outputs plainly follow another.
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
"""The logit that stands for −inf, so that a search's sums stay finite."""
_BELOW_ANY_LOGIT = -100
"""A policy's entries at or below this are taken to be masked."""
_ROUNDING = 1e-3
_PLAIN_CORRELATION, _PLAIN_GAP = 0.4, 0.45
"""Values plainly follow the results if they correlate this well with them, and won positions get this much more than
lost ones on a scale from −1 to 1. An untrained network can reach both by chance."""
_SIDES_IN_WORDS = {"mover": "the side to move", "opponent": "the opponent", "doctor": "Doctor", "plague": "Plague"}
_BEYOND_CHANCE = 0.95
"""A correlation that an untrained network does not reach, unless its inputs state who is about to win."""


class ConventionInDoubt(ArenaError):
    """A network's outputs plainly follow another convention than the usual one, and none was declared."""


@dataclass(frozen=True, slots=True)
class ChanceTest:
    """Decides whether a value may follow the games' results by chance.

    Attributes:
        layout: The network's layout.
        parameters: Returns its trainable tensors. It is called only for a value that follows the results.
    """

    layout: Layout
    parameters: Callable[[], Iterable[Tensor]]

    def explains(self, side: ValueFor, correlation: float) -> bool:
        # Planes from the mover's side show threats, and a random function of those can follow the results closely.
        is_given_away = not self.layout.reads_order and side in ("mover", "opponent")
        return (is_given_away or correlation < _BEYOND_CHANCE) and looks_untrained(self.parameters())


def converted(policy: Tensor, value: Tensor, conventions: Conventions | None) -> tuple[Tensor, Tensor]:
    """Finite logits [N, 61], and values [N] on the scale from −1 to 1 for whichever side the network has them for."""
    conventions = conventions or Conventions()
    return _logits(policy, conventions.policy_form), _signed(value, conventions)


def output_rows(policy: Tensor, value: Tensor, conventions: Conventions | None) -> Tensor:
    """Join the `converted` heads into one tensor [N, 62], so that a single copy takes them off the device."""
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
    """A network's conventions, or None for the arena's own. Raises if its outputs suggest one that is not declared.

    `value` is its output for `decided_positions`. A head that it lacks is given as None. `usual_side` is the side
    that its value is taken to be for, if none is declared and the values show nothing.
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
    if form == "logits":
        return policy.masked_fill(policy == -torch.inf, MASKED)
    is_masked = policy <= 0
    chances = policy.masked_fill(is_masked, 0.5)  # The logarithm of zero would spoil the gradients of training.
    logits = chances.log() if form == "probabilities" else chances.logit(eps=torch.finfo(policy.dtype).eps)
    return logits.masked_fill(is_masked, MASKED)


def _signed(value: Tensor, conventions: Conventions) -> Tensor:
    if conventions.value_form == "signed":
        return value
    if conventions.value_form == "probability":
        return 2 * value - 1
    chances = value.softmax(1) if conventions.has_outcome_logits else value
    return chances[:, 0] - chances[:, conventions.value_form.index("l")]


def _policy_form(policy: Tensor, declared: PolicyForm | None, doubts: list[str]) -> PolicyForm:
    entries = policy[~_masked_entries(policy)]
    if declared == "probabilities" and (entries < -_ROUNDING).any():
        raise ArenaError(f"its policy has negative numbers, so {option('policy_form', declared)} cannot be right")
    if declared == "sigmoid" and not _are_chances(entries):
        raise ArenaError(f"its policy goes beyond 0 to 1, so {option('policy_form', declared)} cannot be right")
    # A policy that is the same for every action, such as an untrained one of zeros, means the same in any form.
    if declared is None and _are_chances(entries) and len(entries.unique()) > 1:
        is_softmax = (policy.clamp(min=0).sum(1) < 1.01).all()
        seen, form = ("probabilities", "probabilities") if is_softmax else ("between 0 and 1, like sigmoids", "sigmoid")
        doubts.append(f"its policy is {seen}, where logits are expected; {_remedy('policy_form', form, 'logits')}")
    return declared or "logits"


def _masked_entries(policy: Tensor) -> Tensor:
    """Return which entries [N, 61] mark illegal actions: very low ones, or negative ones among probabilities."""
    is_low, is_negative = policy <= _BELOW_ANY_LOGIT, policy < -_ROUNDING
    has_one_mark = len(policy[is_negative & ~is_low].unique()) == 1 and (policy > 0).any()
    return is_negative if has_one_mark or _sums_to_one(policy.clamp(min=0)) else is_low


def _value_form(
    value: Tensor, name: str, declared: ValueForm | None, chance: ChanceTest, doubts: list[str]
) -> ValueForm:
    if declared is not None:
        if (value.dim() > 1) != (declared in ("wdl", "wld")):
            count = "three numbers" if value.dim() > 1 else "one number"
            raise ArenaError(f"its value is {count}, so {option('value_form', declared)} cannot be right")
        if declared == "probability" and value.min() < -0.5:
            raise ArenaError(
                f"its values fall to {value.min():.2f}, so {option('value_form', declared)} cannot be right"
            )
        return declared
    if value.dim() > 1:
        return _order_of_outcomes(value, name, chance, doubts)
    if not _are_chances(value) or not _side_followed(2 * value.numpy() - 1, chance):
        return "signed"
    doubts.append(
        f"its value runs from 0 to 1, where −1 to 1 is expected; {_remedy('value_form', 'probability', 'signed')}"
    )
    return "probability"


def _order_of_outcomes(value: Tensor, name: str, chance: ChanceTest, doubts: list[str]) -> ValueForm:
    """Find which of a value's three numbers is the draw's.

    None of the games was drawn, so the draw is the outcome whose chance does not follow the results.
    """
    if "wld" in name.lower():
        return "wld"
    chances = (value if _sums_to_one(value) else value.softmax(1)).numpy()
    middle, last = (_side_followed(2 * chances[:, column] - 1, chance) for column in (1, 2))
    if not middle or last:
        return "wdl"
    doubts.append(f"its value's second number is not a draw's; {_remedy('value_form', 'wld', 'wdl')}")
    return "wld"


def _value_for(values: Array, usual: ValueFor, chance: ChanceTest, doubts: list[str]) -> ValueFor:
    side = _side_followed(values, chance)
    if side is not None and side != usual:
        doubts.append(
            f"in games whose result is known, its value is for {_SIDES_IN_WORDS[side]} and not for "
            f"{_SIDES_IN_WORDS[usual]}; {_remedy('value_for', side, usual)}"
        )
    return usual


def _side_followed(values: Array, chance: ChanceTest) -> ValueFor | None:
    """The side whose results these values of the first `decided_positions` plainly follow, if there is one."""
    positions, gaps, correlations = decided_positions().first(len(values)), [], []
    for rows in (positions.is_doctor_to_move, ~positions.is_doctor_to_move):
        half_gap = np.mean(values[rows] * positions.results[rows])  # As many are won as lost.
        gaps.append(2 * half_gap)
        correlations.append(half_gap / max(values[rows].std(), 1e-9))
    for side, signs in VALUE_SIGNS.items():
        gap, correlation = np.multiply(gaps, signs), np.multiply(correlations, signs)
        if gap.min() > _PLAIN_GAP / 4 and gap.mean() > _PLAIN_GAP and correlation.mean() > _PLAIN_CORRELATION:
            return None if chance.explains(side, correlation.mean()) else side
    return None


def _are_chances(numbers: Tensor) -> bool:
    return bool(((numbers >= 0) & (numbers <= 1 + _ROUNDING)).all())


def _sums_to_one(outcomes: Tensor) -> bool:
    return _are_chances(outcomes) and bool(((outcomes.sum(1) - 1).abs() < 10 * _ROUNDING).all())


def _remedy(name: str, seen: str, usual: str) -> str:
    return f"say so with {option(name, seen)}, or overrule this with {option(name, usual)}"
