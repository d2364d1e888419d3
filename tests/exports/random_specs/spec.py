"""What a spec says, in unit coordinates: each variable runs from -1 to 1, whatever range its text gives it."""

from dataclasses import dataclass, field
from decimal import Decimal, getcontext
from functools import cached_property

import numpy as np

from .expressions import PI, Expr, Real

# Enough for the digits of a float, so that no constant is rounded.
getcontext().prec = 100


def spell(decimal):
    decimal = decimal.normalize()
    return f"{decimal:f}" if abs(decimal.adjusted()) < 10 else f"{decimal:e}".replace("+", "")


@dataclass
class Variable:
    name: str
    centre: Decimal
    radius: Decimal
    # Whether the centre and the radius are multiples of pi.
    in_turns: bool = False
    # "periodic", "saturating" or nothing, for a state.
    kind: str = ""
    # A state's sensor error.
    error: float = 0
    # Those of a discrete input.
    values: tuple = ()

    def text(self, decimal):
        return f"({spell(decimal)} * pi)" if self.in_turns else spell(decimal)

    def at(self, unit):
        """The text of the value at a unit coordinate."""
        return self.text(self.centre + self.radius * Decimal(str(unit)))

    def length(self, unit):
        return self.text(self.radius * Decimal(str(unit)))

    def real(self, decimal):
        return Real(str(decimal)) * (PI.value({}) if self.in_turns else 1)

    @cached_property
    def ends(self):
        return self.real(self.centre - self.radius), self.real(self.centre + self.radius)

    @property
    def unit(self):
        text = f"({self.name} - {self.at(0)})" if self.centre else self.name
        text = text if self.length(1) == "1" else f"({text} / {self.length(1)})"
        return Expr(text, lambda variables: variables[self.name])

    def from_unit(self, expression):
        return f"{self.at(0)} + {self.length(1)} * {expression}"

    def declaration(self, keyword):
        if self.values:
            return f"{keyword} {self.name} in {{{', '.join(map(self.at, self.values))}}}"
        sensor = f"\nsensor {self.name} +- {self.length(self.error)}" if self.error else ""
        return f"{keyword} {self.name} in [{self.at(-1)}, {self.at(1)}] {self.kind}".rstrip() + sensor


class Frame:
    """Converts arrays with a column for each of some variables."""

    def __init__(self, variables):
        self.names = [variable.name for variable in variables]
        self.lo, self.hi = np.array([variable.ends for variable in variables], dtype=Real).reshape(-1, 2).T
        self.radius = np.array([variable.real(variable.radius) for variable in variables], dtype=Real)
        self.centre = np.array([variable.real(variable.centre) for variable in variables], dtype=Real)

    def to_unit(self, values):
        return (values - self.centre) / self.radius

    def from_unit(self, units):
        return self.centre + self.radius * units

    def named(self, units):
        return dict(zip(self.names, units.T, strict=True))


@dataclass
class Spec:
    precision: str = "float64"
    states: list = field(default_factory=list)
    inputs: list = field(default_factory=list)
    disturbances: list = field(default_factory=list)
    # "map", "euler", "rk4" or "flow".
    method: str = "map"
    substeps: int = 1
    # Each state's rate per period, or its step in a map.
    rates: list = field(default_factory=list)
    # The sum of the jumps of the rates, which bounds the error of integrating them.
    jump: float = 0
    obstacles: list = field(default_factory=list)
    goals: list = field(default_factory=list)
    within: int | None = None
    # Boxes, each a (lo, hi) for each state.
    starts: list = field(default_factory=list)
    start_is_empty: bool = False
    # For each state, where a cell or a set may have a face.
    faces: list = field(default_factory=list)
    # The formulas of `policy` or of the region's law, unless rounding may change them much.
    law: list | None = None
    has_policy: bool = False
    has_region: bool = False
    goal_is_region: bool = False
    # Its margins are so wide that it must be proven.
    is_easy: bool = False
    items: list = field(default_factory=list)

    @property
    def text(self):
        return "\n".join(self.items) + "\n"

    @property
    def has_goal(self):
        return bool(self.goals) or self.goal_is_region
