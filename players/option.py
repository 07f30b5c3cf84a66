"""The mark that declares an option: its help, and its default where a signature cannot give one.

An option is declared once, as an annotation. Its keyword, its flag and its check all follow from that:

    pairs: Annotated[Count, Option("Pairs of games for each pairing.", default=50)]

It stands on a method's signature, or as a key of a `TypedDict` that several methods take as `**options`.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Option:
    """What the command line needs to know of a parameter, beyond its name and type. A keyword without one has no flag.

    Attributes:
        help: The text in `--help`.
        metavar: The word for its value there, if the type's own will not do.
        default: For a key of a `TypedDict`. Without one, it is False for a switch, () if repeatable, and else None.
        if_absent: What the help gives as the default, where the value would not say it.
        is_required: Whether the command line insists on it, although Python does not.
        has_opposite: Whether a switch also has a `--no-` form.
        other_flag: Another spelling of its flag.
    """

    help: str = ""
    metavar: str | None = None
    default: object = None
    if_absent: str | None = None
    is_required: bool = False
    has_opposite: bool = False
    other_flag: str | None = None
