"""A tokenizer that splits a checkpoint's path into words, numbers, dates and hashes.

A date, a decimal or `500k` is a single token. A number is labelled with the word that describes it, such as `step`.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path

from arena.entrants.naming import naming_parts, split_extension


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


STEP_RANK = 3
COUNTER_RANKS = {
    **dict.fromkeys(("gen", "generation"), 0),
    **dict.fromkeys(("it", "iter", "iteration", "round", "cycle"), 1),
    **dict.fromkeys(("epoch", "ep"), 2),
    **dict.fromkeys(("step", "timestep", "update", "episode", "frame", "sample", ":v"), STEP_RANK),
    **dict.fromkeys(("checkpoint", "ckpt", "chkpt"), 4),
}
"""The words that label a training counter, each with the rank of its unit.

A higher rank is a smaller unit: steps (3) are counted within epochs (2), and epochs within generations (0).
"""
LIMIT_WORDS = _words("n num max min total warmup every per decay unroll td accum")
"""Prefixes that turn a counter's label into the name of a hyperparameter, as in `n_step=3` or `max_epoch=50`."""
SETTING_WORDS = _words(
    """
    epochs lr wd seed trial run exp experiment version v fold rank job config bs batch size width depth blocks layers
    channels filters hidden dim heads sims gamma alpha beta dropout momentum cpuct
    """
)
"""Labels of values that are constant within a run and distinguish runs, such as hyperparameters."""
METRIC_WORDS = _words(
    """
    loss acc accuracy elo score reward return winrate error mse mae top val valid test eval mean avg
    """
)
"""Words in the labels of measurements, which change from checkpoint to checkpoint."""
COPY_WORDS = _words("best last latest final")
"""Words that mark a file as a copy of a numbered checkpoint, as in `best.pt`."""
USUAL_WORDS = COPY_WORDS | _words(
    """
    checkpoint checkpoints ckpt ckpts chkpt chkpts model models net nets network networks weights train training
    save saved saves snapshot snapshots game temp tmp pytorch pretrained data
    """
)
"""Generic words in checkpoint paths, which are not used to name a run."""

DATE = (
    r"(?P<year>20\d\d)[-_.]?(?P<month>0[1-9]|1[0-2])[-_.]?(?P<day>0[1-9]|[12]\d|3[01])"
    r"(?:[T_ -]?(?P<hour>[01]\d|2[0-3])[-_:]?(?P<minute>[0-5]\d)(?:[-_:]?(?P<second>[0-5]\d)(?![a-f]))?"
    r"(?![-_]?steps))?(?!\d|\.\d)"
)
COUNT = r"\d{1,15}(?:\.\d+)?(?:[eE]\+?\d{1,2})?(?:[kKmMB](?![a-z0-9]))?"
_TOKEN = re.compile(
    rf"(?P<date>{DATE})"
    r"|(?P<thousands>(?<=step[-_=])\d{1,3}(?:[_,]\d{3})+(?![0-9a-z]|\.\d))"
    r"|(?P<hash>(?<![^\W_])(?!d\d{1,10}(?![^\W_]))(?=\d*[a-f])(?=[a-f]*\d)[0-9a-f]{8,}(?![^\W_]))"
    rf"|(?P<number>(?:(?<=[=_])-)?(?:\d+(?:\.\d+)?[eE]-\d+|(?>{COUNT})\d*)|(?<==)-?(?:nan|inf)(?![a-z]))"
    r"|(?P<word>:v(?=\d)|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+)",
    re.ASCII,
)
_FOREIGN_WORD = re.compile(r"[^\x00-\x7f]+")
_MULTIPLIERS = {"k": 10**3, "m": 10**6, "b": 10**9}
MAX_COUNT = 10**15


class Kind(Enum):
    """The kind of a token in a checkpoint's path."""

    WORD = auto()
    NUMBER = auto()
    DATE = auto()
    HASH = auto()


@dataclass(frozen=True, slots=True)
class Token:
    """One word, number, date or hash in a checkpoint's path.

    Attributes:
        kind: Which of those four the token is.
        text: The token as it is written in the path.
        depth: The index of the path component that holds the token.
        start: The offset of the token's first character within that component.
        value: A number's value, a date's Unix time, or else the text in lower case.
        label: The lower-case word that describes the token, such as `loss` for the number in `val_loss=0.2`, or empty.
        key: The token's name when it is stored as an attribute, such as `val_loss` in the same example.
    """

    kind: Kind
    text: str
    depth: int
    start: int
    value: int | float | str
    label: str = ""
    key: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def position(self) -> tuple[int, int]:
        """The token's location in the path, as (component index, character offset)."""
        return self.depth, self.start

    @property
    def is_count(self) -> bool:
        """Whether the token is a non-negative integer below `MAX_COUNT`."""
        return self.kind is Kind.NUMBER and isinstance(self.value, int) and 0 <= self.value < MAX_COUNT

    @property
    def is_padded(self) -> bool:
        """Whether the token is an integer with leading zeros, such as `0500`."""
        return self.is_count and len(self.text) > 1 and self.text.startswith("0") and self.text.isdecimal()

    @property
    def rank(self) -> int | None:
        """The `COUNTER_RANKS` value of a number that counts training progress, such as 2 for `epoch=3`.

        It is None for any other token, including a limit such as `max_epoch=50`.
        """
        is_limit = not LIMIT_WORDS.isdisjoint(self.key.split("_")[-2:-1])
        return counter_rank(self.label) if self.is_count and not is_limit else None


def counter_rank(word: str) -> int | None:
    """Return the rank of a word that names a unit of training progress: 0 for `gen`, 2 for `epoch` and 3 for `steps`.

    A higher rank means a smaller unit. The result is None for a word that is not in `COUNTER_RANKS`.
    """
    return COUNTER_RANKS.get(
        word, COUNTER_RANKS.get(word.removesuffix("s")) if word not in ("checkpoints", "epochs") else None
    )


@dataclass(frozen=True, slots=True)
class TokenizedPath:
    """A checkpoint's path, split into tokens.

    Attributes:
        path: The absolute path.
        parts: The folder names, then the file name without its extension. A file name that is the same in every
            checkpoint, such as `pytorch_model.bin`, is left out, so that its folder is the last part.
        tokens: The tokens of all the parts, in order. A number after the extension, as in `game.pth.24`, comes last.
    """

    path: Path
    parts: tuple[str, ...]
    tokens: tuple[Token, ...]

    @property
    def extension(self) -> str:
        """The file's extension without any numeric suffix, such as `.pth` for `game.pth.24`."""
        return re.sub(r"\.\d+", "", naming_parts(self.path)[-1][len(self.parts[-1]) :])


def tokenize(path: Path) -> TokenizedPath:
    *folders, file = naming_parts(path)
    stem, number = split_extension(file)
    parts = (*folders, stem)
    tokens = [token for depth, part in enumerate(parts) for token in _tokens_of(part, depth)]
    if number is not None:
        digits = list(re.finditer(r"\d+", file))[-1]
        tokens.append(Token(Kind.NUMBER, digits[0], len(folders), digits.start(), number, "step", "."))
    return TokenizedPath(path, parts, tuple(tokens))


def number_in(text: str) -> int | float:
    """Parse a number such as `0500`, `1.5M`, `1e-3` or `-0.92`. A whole number is returned as an `int`."""
    if text.isdecimal():
        return int(text[:30])
    multiplier = _MULTIPLIERS.get(text[-1].lower(), 1)
    value = round(float(text[:-1]) * multiplier, 6) if multiplier > 1 else float(text)
    return int(value) if value.is_integer() else value


def unix_time(text: str) -> int | None:
    """Return the Unix time in seconds of a UTC date such as `20250301_235000`, or None if it is not a valid date."""
    with suppress(ValueError):
        if date := re.fullmatch(DATE, text):
            year, month, day, hour, minute, second = (int(part or 0) for part in date.groups())
            return int(datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp())
    return None


@lru_cache(maxsize=2**16)
def _tokens_of(part: str, depth: int) -> tuple[Token, ...]:
    matches = [(match.start(), match[0], match.lastgroup) for match in _TOKEN.finditer(part)]
    matches += [(match.start(), match[0], "word") for match in _FOREIGN_WORD.finditer(part)]
    tokens: list[Token] = []
    for start, text, group in sorted(matches):
        words = _words_before(tokens, part, start)
        tokens.append(_token(group, text, depth, start, words, is_assigned=part[:start].endswith("=")))
    if re.fullmatch(r"checkpoint-\d+", part):  # Hugging Face's trainer puts the step in this folder name.
        tokens[-1] = replace(tokens[-1], label="step")
    return tuple(_with_following_label(tokens, index) for index in range(len(tokens)))


def _words_before(tokens: list[Token], part: str, start: int) -> list[str]:
    """Return the words just before offset `start` of a path component, such as `val` and `loss` in `val_loss=0.2`.

    Going backwards, words are collected for as long as they are joined by an underscore or by nothing.
    """
    words: list[str] = []
    for token in reversed(tokens):
        if token.kind is not Kind.WORD or token.label or (words and part[token.end : start] not in ("_", "")):
            break
        words.insert(0, str(token.value))
        start = token.start
    return words


def _token(group: str | None, text: str, depth: int, start: int, words: list[str], is_assigned: bool) -> Token:
    """Build a token from one match of the tokenizer's regular expression.

    Args:
        group: The name of the regex group that matched.
        text: The matched text.
        depth: The index of the path component.
        start: The offset of the match within that component.
        words: The words just before the match, which give its label.
        is_assigned: Whether the match follows an `=`.
    """
    label = words[-1] if words else ""
    key = (
        label
        if label in SETTING_WORDS and not is_assigned
        else "_".join(word for word in words if word not in USUAL_WORDS)
    )
    if group == "word":
        return Token(Kind.WORD, text, depth, start, text.lower(), *((label, key) if is_assigned else ()))
    if group == "hash" or (group == "number" and _is_hash_of_digits(text, label)):
        return Token(Kind.HASH, text, depth, start, text)
    # `step_20010101` is a count, although it could be read as a date.
    if group == "date" and not (text.isdecimal() and counter_rank(label) in range(STEP_RANK + 1)):
        time = unix_time(text)
        return (
            Token(Kind.HASH, text, depth, start, text) if time is None else Token(Kind.DATE, text, depth, start, time)
        )
    return Token(Kind.NUMBER, text, depth, start, number_in(re.sub("[_,]", "", text)), label, key)


def _is_hash_of_digits(text: str, label: str) -> bool:
    """Return whether an all-digit token in a path should be read as a hash, and not as a number.

    It is a hash if it has more than 10 digits, does not start with `000`, and does not follow a counter's label such as
    `step`. Unix times are not hashes. They have 10 digits in seconds, or 13 in milliseconds.
    """
    return (
        text.isdecimal()
        and len(text) > 10
        and len(text) != 13
        and (label.endswith("s") or counter_rank(label) is None)
        and not text.startswith("000")
    )


def _with_following_label(tokens: list[Token], index: int) -> Token:
    """Return `tokens[index]`, with its label set to the unit if the text after the number shows what it counts.

    For example, the number in `50000_steps` is labelled `steps`. The first number in KataGo's `s9000192-d123` is
    labelled `step`. Any other token is returned unchanged.
    """
    token, following = tokens[index], tokens[index + 1 : index + 3]
    if not token.is_count or counter_rank(token.label) is not None or token.label in SETTING_WORDS or not following:
        return token
    word, has_own_number = str(following[0].value), any(each.label for each in following[1:])
    if (token.label, word, has_own_number) == ("s", "d", True):
        return replace(token, label="step", key="step")
    if word.endswith("s") and counter_rank(word) is not None and not has_own_number:
        return replace(token, label=word, key=word)
    return token
