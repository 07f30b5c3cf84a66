"""The options that tell the arena how to read a model. This module does not import torch.

An option that the user omits is inferred from the model. If it cannot be inferred, the model is rejected.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypedDict, get_args

from players.networks.custom.classes import NetworkClass
from players.networks.layout import Inputs, PolicyForm, ValueFor, ValueForm
from players.option import Option
from referee.support.errors import ArenaError
from referee.support.suggestions import option

NO_HEAD = "none"
"""The value of the `policy` or `value` option that declares that the network has no such head."""


class ClassOptions(TypedDict, total=False):
    """Options that give the Python class of a custom network and its constructor's arguments."""

    class_: Annotated[
        str | Callable[..., Any] | None,
        Option("The Python class of a custom network, as MODULE:NAME or FILE.py:NAME.", "MODULE:NAME"),
    ]
    class_args: Annotated[
        str | dict[str, Any] | list[Any] | None,
        Option("""Arguments for the custom network's constructor, such as '{"width": 64}'.""", "JSON"),
    ]


class InputsOption(TypedDict, total=False):
    """The option that gives the input encoding of a custom network."""

    inputs: Annotated[Inputs | None, Option("The input encoding that a custom network takes.", if_absent="observation")]


class OutputOptions(TypedDict, total=False):
    """Options that say which network outputs are the policy and the value, and how to interpret them."""

    policy: Annotated[
        str | int | None, Option("Which network output is the policy: a name, an index, or none.", "OUTPUT")
    ]
    value: Annotated[
        str | int | None, Option("Which network output is the value: a name, an index, or none.", "OUTPUT")
    ]
    policy_form: Annotated[
        PolicyForm | None,
        Option("Whether the policy head outputs logits, probabilities, or the sigmoid of each logit."),
    ]
    value_form: Annotated[
        ValueForm | None,
        Option(
            "What the value head outputs: −1 to 1 (signed), 0 to 1 (probability), win/draw/loss (wdl) or "
            "win/loss/draw (wld)."
        ),
    ]
    value_for: Annotated[ValueFor | None, Option("The side from whose perspective the network's value is given.")]


class NetworkOptions(ClassOptions, InputsOption, OutputOptions, total=False):
    """Options that describe a network: its class, its inputs and its outputs."""

    gated: Annotated[
        bool | None,
        Option(
            "For a PathogenEngine network: whether its policy is multiplied by its `understanding` head.",
            has_opposite=True,
        ),
    ]


class ReadOptions(NetworkOptions, total=False):
    """All options for reading a model: the `NetworkOptions`, and whether the file may execute code."""

    trust: Annotated[
        bool, Option("Allow model files that can run code when loaded: pickled modules, TorchScript and torch.export.")
    ]


def network_class(options: ClassOptions) -> NetworkClass | None:
    """Return the custom network class that the options name, or None if they name none."""
    class_, arguments = options.get("class_"), options.get("class_args")
    if class_ is None and arguments is not None:
        raise ArenaError(f"{option('class_args')} can only be used together with {option('class_')}")
    return None if class_ is None else NetworkClass.of(class_, arguments)


def check_read_options(options: ReadOptions) -> None:
    """Raise `ArenaError` if an option has an invalid value or conflicts with another."""
    network_class(options)
    choices = {"inputs": Inputs, "policy_form": PolicyForm, "value_form": ValueForm, "value_for": ValueFor}
    for name, kind in choices.items():
        if (given := options.get(name)) not in (None, *get_args(kind)):
            raise ArenaError(f"{option(name)} takes one of {', '.join(get_args(kind))}, not {given!r:.60}")
    if options.get("policy") == options.get("value") == NO_HEAD:
        raise ArenaError(f"a network needs a policy or a value; only one of the two may be {NO_HEAD!r}")


def check_options_for_module(options: ReadOptions, key: str | None) -> None:
    """Raise `ArenaError` if an option that applies only to checkpoint files was given with an in-memory module."""
    if options.get("gated") or key or options.get("class_"):
        raise ArenaError(
            f"{', '.join(map(option, ('gated', 'key', 'class_')))} apply only to files, not to a torch module"
        )
