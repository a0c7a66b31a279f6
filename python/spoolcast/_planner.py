"""How to plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal


@dataclass(frozen=True, kw_only=True)
class Planner:
    """The rules, the budget, what a plan must do, and estimates and costs from outside. Tables go by their aliases."""

    rules: Literal["none", "teradata", "all"] | None = None
    """By default all for `optimize` and `advise`, and else those that Teradata applies itself."""
    rules_files: Sequence[str | PathLike[str]] = ()
    """Files of rules to add, which are read each time that the planner is used."""
    enable: Sequence[str] = ()
    disable: Sequence[str] = ()
    exhaustive: bool = False
    """Lifts the budget of the join search."""
    order: Sequence[str] = ()
    """Join the first two tables, then the third to those, and so on."""
    together: Sequence[Sequence[str]] = ()
    """Join the tables of each set to each other before joining any to another."""
    methods: Mapping[
        Any,
        Literal["merge", "rowkey_merge", "sliding_window_merge", "hash", "dynamic_hash", "product", "nested"],
    ] = field(default_factory=dict)
    """By a tuple of aliases, the method that finishes their join."""
    geographies: Mapping[Any, Literal["local", "redistributed", "duplicated"]] = field(default_factory=dict)
    """By an alias or a tuple of them, how those rows come to their next join."""
    estimator: Callable[[tuple[str, ...], float], float | None] | None = None
    """Given the sorted aliases of a filtered table or a join and the built-in estimate, its rows, or None."""
    cost_model: Callable[[str, dict[str, Any], dict[str, float]], Mapping[str, float] | None] | None = None
    """Given an operation of one AMP, its inputs and the work that it usually counts, the work to count, or None."""
