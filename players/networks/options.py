"""What a user can say about how to read a model. Torch is not imported.

What is left out is found out, and where it cannot be, the model is refused.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypedDict, get_args

from players.networks.custom.classes import NetworkClass
from players.networks.layout import Inputs, PolicyForm, ValueFor, ValueForm
from players.option import Option
from referee.support.errors import ArenaError
from referee.support.suggestions import option

NO_HEAD = "none"
"""As `policy` or `value`, it says that the network has no such head."""


class ClassOptions(TypedDict, total=False):
    """The architecture, where it is somebody's own."""

    class_: Annotated[
        str | Callable[..., Any] | None, Option("Your own network's class; or FILE.py:NAME.", "MODULE:NAME")
    ]
    class_args: Annotated[
        str | dict[str, Any] | list[Any] | None, Option("""Its arguments, such as '{"width": 64}'.""", "JSON")
    ]


class InputsOption(TypedDict, total=False):
    """What somebody's own network takes."""

    inputs: Annotated[
        Inputs | None, Option("The encoding of positions that your own network takes.", if_absent="observation")
    ]


class OutputOptions(TypedDict, total=False):
    """Which outputs are a network's heads, and what their numbers mean."""

    policy: Annotated[str | int | None, Option("The output that is the policy: a name, an index, or none.", "OUTPUT")]
    value: Annotated[str | int | None, Option("The output that is the value: a name, an index, or none.", "OUTPUT")]
    policy_form: Annotated[PolicyForm | None, Option("What the policy's numbers are.")]
    value_form: Annotated[
        ValueForm | None, Option("The value is from −1 to 1, from 0 to 1, win/draw/loss or win/loss/draw.")
    ]
    value_for: Annotated[ValueFor | None, Option("The side for which a high value is good.")]


class NetworkOptions(ClassOptions, InputsOption, OutputOptions, total=False):
    """What a network is, what it takes, and what its outputs mean."""

    gated: Annotated[
        bool | None, Option("Whether the policy is multiplied by the `understanding` head.", has_opposite=True)
    ]


class ReadOptions(NetworkOptions, total=False):
    """How to read a model."""

    trust: Annotated[bool, Option("Allow whole saved modules, TorchScript and torch.export, which can run code.")]


def network_class(options: ClassOptions) -> NetworkClass | None:
    class_, arguments = options.get("class_"), options.get("class_args")
    if class_ is None and arguments is not None:
        raise ArenaError(f"{option('class_args')} goes with {option('class_')}")
    return None if class_ is None else NetworkClass.of(class_, arguments)


def check_read_options(options: ReadOptions) -> None:
    network_class(options)
    choices = {"inputs": Inputs, "policy_form": PolicyForm, "value_form": ValueForm, "value_for": ValueFor}
    for name, kind in choices.items():
        if (given := options.get(name)) not in (None, *get_args(kind)):
            raise ArenaError(f"{option(name)} takes one of {', '.join(get_args(kind))}, not {given!r:.60}")
    if options.get("policy") == options.get("value") == NO_HEAD:
        raise ArenaError(f"a network needs a policy or a value; only one of the two may be {NO_HEAD!r}")


def check_options_for_module(options: ReadOptions, key: str | None) -> None:
    if options.get("gated") or key or options.get("class_"):
        raise ArenaError(f"{', '.join(map(option, ('gated', 'key', 'class_')))} are for files, not for a module")
