"""What a user can say about how to read a model. Torch is not imported."""

from dataclasses import dataclass
from typing import TypedDict, get_args

from players.networks.classes import NetworkClass
from players.networks.layout import PolicyForm, ValueFor, ValueForm
from referee.errors import ArenaError
from referee.runtime.wording import option

NO_HEAD = "none"
"""As `policy` or `value`, it says that the network has no such head."""


class OutputKeywords(TypedDict, total=False):
    """The fields of `ReadOptions` that are about a network's outputs, as a method's keywords."""

    policy: str | int | None
    value: str | int | None
    policy_form: PolicyForm | None
    value_form: ValueForm | None
    value_for: ValueFor | None


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """How to read a model. What is left as None is found out, and where it cannot be, the model is refused."""

    trust: bool = False
    """Allow whole saved modules, TorchScript and `torch.export`, which can run code."""
    gated: bool | None = None
    """Whether the policy is multiplied by the `understanding` head."""
    key: str | None = None
    """Which network to take from a file that holds several."""
    class_: NetworkClass | None = None
    """The architecture, where it is somebody's own."""
    policy: str | int | None = None
    """The output that is the policy: its name, its index, or `NO_HEAD`."""
    value: str | int | None = None
    """The output that is the value: its name, its index, or `NO_HEAD`."""
    policy_form: PolicyForm | None = None
    value_form: ValueForm | None = None
    value_for: ValueFor | None = None

    def __post_init__(self) -> None:
        for name, kind in (("policy_form", PolicyForm), ("value_form", ValueForm), ("value_for", ValueFor)):
            if (given := getattr(self, name)) not in (None, *get_args(kind)):
                raise ArenaError(f"{option(name)} takes one of {', '.join(get_args(kind))}, not {given!r:.60}")
        if self.policy == self.value == NO_HEAD:
            raise ArenaError(f"a network needs a policy or a value; only one of the two may be {NO_HEAD!r}")


def check_options_for_module(options: ReadOptions) -> None:
    if options.gated or options.key or options.class_:
        raise ArenaError(f"{', '.join(map(option, ('gated', 'key', 'class_')))} are for files, not for a module")
