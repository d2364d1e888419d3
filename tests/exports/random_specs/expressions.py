"""Expressions that print as a spec's text, and evaluate on many states at once in numpy's longest float.

The value of a condition is its margin: positive where it holds, negative where it fails, and near zero in doubt.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

Real = np.longdouble

FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "sqrt", "abs", "sign")},
    **{name: getattr(np, "arc" + name[1:]) for name in ("asin", "acos", "atan", "atan2")},
    "ln": np.log,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "clamp": lambda x, lo, hi: np.minimum(np.maximum(x, lo), hi),
    "min": lambda *all: reduce(np.minimum, all),
    "max": lambda *all: reduce(np.maximum, all),
    "argmin": lambda *all: np.argmin(np.broadcast_arrays(*all), axis=0),
    "argmax": lambda *all: np.argmax(np.broadcast_arrays(*all), axis=0),
}


def apply(form, function, *operands):
    operands = [operand if isinstance(operand, Expr) else number(operand) for operand in operands]
    values = [operand.value for operand in operands]
    return Expr(form.format(*operands), lambda variables: function(*[value(variables) for value in values]))


def infix(symbol, function):
    return lambda left, right: apply(f"({{}} {symbol} {{}})", function, left, right)


@dataclass
class Expr:
    text: str
    # Takes a dict with the values of each variable.
    value: Callable

    __add__ = infix("+", operator.add)
    __sub__ = infix("-", operator.sub)
    __mul__ = infix("*", operator.mul)
    __truediv__ = infix("/", operator.truediv)
    __pow__ = infix("^", operator.pow)
    __lt__ = infix("<", lambda left, right: right - left)
    __le__ = infix("<=", lambda left, right: right - left)
    __gt__ = infix(">", operator.sub)
    __ge__ = infix(">=", operator.sub)
    __and__ = infix("and", np.minimum)
    __or__ = infix("or", np.maximum)

    def __rmul__(self, factor):
        return number(factor) * self

    def __invert__(self):
        return apply("(not {})", operator.neg, self)

    def __str__(self):
        return self.text

    def spelled(self, text):
        """The same function in other words."""
        return Expr(text, self.value)


def number(literal):
    text = str(literal)
    value = Real(text)
    return Expr(f"({text})" if text.startswith("-") else text, lambda _: value)


def call(name, *arguments):
    return apply(f"{name}({', '.join(['{}'] * len(arguments))})", FUNCTIONS[name], *arguments)


def choose(condition, yes, no):
    return apply("(if {} then {} else {})", lambda margin, a, b: np.where(margin > 0, a, b), condition, yes, no)


PI = Expr("pi", lambda _: 4 * np.arctan(Real(1)))
