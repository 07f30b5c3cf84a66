"""`Option`, the annotation that declares a user-facing option.

An option is declared once. Its Python keyword, command-line flag, validation, `--help` text and docstring entry are
all derived from that declaration:

    pairs: Annotated[Count, Option("Number of game pairs for each pairing.", default=50)]

The declaration is either a parameter of a method, or a key of a `TypedDict` that methods take as `**options`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Option:
    """The help text and command-line details of a parameter. A keyword gets a flag only if it is marked with this.

    Attributes:
        help: The description, for both `--help` and the method's docstring. Write other options as flags, such as
            `--seed`; the docstring respells them as keywords.
        metavar: The placeholder for the value in `--help`. By default it is derived from the type.
        default: The default of a `TypedDict` key, since a `TypedDict` has no syntax for one. If this is None, the
            default is False for a boolean, () for a repeatable option, and otherwise None.
        if_absent: A description of the default, shown in place of the default value.
        is_required: Whether the command line requires the option, although Python does not.
        has_opposite: Whether a boolean flag also has a `--no-` form. Its default is then None.
        other_flag: An alias of the flag, such as `--analyze`.
        is_python_only: Whether the keyword has no flag. Its default is then `default`, even if that is None.
    """

    help: str = ""
    metavar: str | None = None
    default: object = None
    if_absent: str | None = None
    is_required: bool = False
    has_opposite: bool = False
    other_flag: str | None = None
    is_python_only: bool = False
