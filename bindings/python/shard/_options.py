"""The library's table of options, under names that can be keywords."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from . import _native

Value: TypeAlias = str | float | bool

SWITCH = ("no", "yes")


class Option(NamedTuple):
    """An option of a solver.

    Attributes:
        default: Its value unless another is given.
        choices: The words that it takes; empty for a number or a bool.
        help: What it does.
    """

    default: Value
    choices: tuple[str, ...]
    help: str


def keyword(name: str) -> str:
    return re.sub("[.-]", "_", name)


def read_table(rows: list[tuple[str, str, str | None, int, str]]) -> dict[str, Option]:
    table = {}
    for name, text, words, is_whole, purpose in rows:
        choices = tuple(words.split()) if words else ()
        if choices == SWITCH:
            table[keyword(name)] = Option(text == "yes", (), purpose)
        else:
            value = text if choices else int(float(text)) if is_whole else float(text)
            table[keyword(name)] = Option(value, choices, purpose)
    del table["initial_guess"]  # x0 says whether there is one
    return table


def options() -> dict[str, Option]:
    """Lists the options that `solve` and `Solver` take as keywords.

    A preconditioner's name may be left off the start of its options, so `sweeps` is `amg_sweeps`. After `field0_`,
    `field1_` and so on, an option is that of one field of a block preconditioner.
    """
    return read_table(_native.get_options())


@cache
def library_names() -> dict[str, str]:
    names = [row[0] for row in _native.get_options()]
    return {keyword(form): name for name in names for form in (name, name.rpartition(".")[2])}


def as_words(given: Mapping[str, Value]) -> tuple[str, ...]:
    """Names and values in turn, as the library reads them. It checks the values."""
    words = []
    for name, value in given.items():
        own = re.sub(r"^(field\d+_)+", "", keyword(name))
        if own == "initial_guess":
            raise TypeError("an initial guess is given as x0")
        if own not in library_names():
            raise TypeError(f"there is no option {name!r}; there are {', '.join(options())}")
        fields = keyword(name).removesuffix(own).replace("_", ".")
        words += [
            fields + library_names()[own],
            SWITCH[int(value)] if isinstance(value, bool | np.bool_) else str(value),
        ]
    return tuple(words)
