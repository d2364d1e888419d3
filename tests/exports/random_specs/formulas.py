"""Random formulas of unit coordinates."""

import math
from decimal import Decimal

from .expressions import PI, call, choose, number
from .spec import Variable

# Each stays between about -1 and 1 where its arguments do, and has a value everywhere.
SMOOTH = [
    lambda a, b: a * b,
    lambda a, b: a**2,
    lambda a, b: a**3,
    lambda a, b: call("sin", 2 * a),
    lambda a, b: a * call("cos", b),
    lambda a, b: call("tanh", a + b),
    lambda a, b: call("tan", 0.7 * call("sin", a)),
    lambda a, b: call("atan", 1.5 * a),
    lambda a, b: call("asin", 0.8 * call("tanh", a)),
    lambda a, b: call("acos", 0.8 * call("sin", a)) - PI / 2,
    lambda a, b: call("sinh", a) / call("cosh", b),
    lambda a, b: (call("exp", a) - 1) / 2,
    lambda a, b: call("ln", a**2 + 1),
    lambda a, b: call("sqrt", a**2 + 1) - 1,
    lambda a, b: call("sigmoid", 4 * a) - 0.5,
    lambda a, b: call("atan2", a, b**2 + 1),
    lambda a, b: a / (b**2 + 1),
    lambda a, b: number(2) ** a - 1,
]
KINKED = [
    lambda a, b: a * call("abs", a),
    lambda a, b: call("abs", a - 0.3) - 0.3,
    lambda a, b: call("abs", a) ** 1.5,
    lambda a, b: call("relu", a),
    lambda a, b: call("clamp", a, -0.2, 0.5),
    lambda a, b: call("min", a, b),
    lambda a, b: call("max", a, 0.5 * b, -0.25),
    lambda a, b: choose(a < 0, 0.5 * a, a**2),
]
# No face and no discrete value lies on these thresholds, where the evaluator could take the wrong side.
JUMPING = [
    lambda a, b: call("sign", a - 0.1371),
    lambda a, b: choose(a > -0.3113, b, -0.5),
    lambda a, b: choose((a < 0.4219) & ~(b <= -0.2731), 1, a),
    lambda a, b: call("argmax", a, 0.5 * b + 0.1371, -0.4219) - 1,
    lambda a, b: call("argmin", a, 0.2731),
]


def term(rng, leaves, forms):
    """One of `forms`, of leaves or of such terms."""

    def operand():
        nests = forms is not JUMPING and rng.random() < 0.25
        return rng.choice(forms)(*rng.choices(leaves, k=2)) if nests else rng.choice(leaves)

    return rng.choice(forms)(operand(), operand())


def fragile(rng, z, precision):
    """A formula that is close to `z` in exact arithmetic, and that floats may get far wrong."""
    digits, largest_exponent = (7, 88) if precision == "float32" else (16, 709)
    big = f"1e{rng.randint(digits - 2, digits + 2)}"
    small = f"1e-{rng.randint(digits - 5, digits + 2)}"
    steep = round(largest_exponent * rng.choice([0.5, 1.2, 2, 5]))
    tail = rng.choice([10, 17, 25, 40, largest_exponent])
    extreme = rng.choice(["1e18", "1e-18"]) + f"^{rng.choice([1, 2] if precision == 'float32' else [2, 8])}"
    cancelled = f"(abs({z} + {big}) - {big})"
    odd = rng.choice(["sin", "tan", "sinh", "tanh", "asin", "atan"])
    forms = {
        cancelled: 1,
        f"({cancelled} * cos({z} / 2) + 0.01 * {z} * sin({z}))": 5,
        f"((ln(1 + exp({steep} * {z})) - ln(1 + exp(-{steep} * {z}))) / {steep})": 4,
        f"(sqrt(({extreme} * abs({z} + 3))^2 + {extreme} * {extreme} / 1e6) / {extreme} - 3)": 1,
        f"(ln(sigmoid({z} - {tail})) + {tail})": 1,
        f"(exp({tail}) * sigmoid({z} - {tail}) - 1)": 1,
        f"(1 / tan(pi / 2 - {small} * ({z} + 3)) / {small} - 3)": 1,
        f"(sin({rng.choice([2, 4, 100])} * pi + {small} * {z}) / {small})": 1,
        f"(cos(pi / 2 - {small} * {z}) / {small})": 1,
        f"({odd}({small} * {z}) / {small})": 2,
        f"((exp({small} * {z}) - 1) / {small})": 0.5,
        f"(ln(1 + {small} * {z}) / {small})": 0.5,
        f"((pi / 2 - acos({small} * {z})) / {small})": 0.5,
        f"(if {z} + {big} >= {big} then abs({z}) else -abs({z}))": 0.5,
    }
    return z.spelled(rng.choices(list(forms), forms.values())[0])


def up_to_pole(rng, side):
    """A state that ends near the pole of tan, and its unit coordinate unless a runtime's tan is too large at an end."""
    floats = 10 ** rng.randint(1, 8)
    end = math.pi / 2 - floats * math.ulp(1.5)
    state = Variable("x", Decimal(0), Decimal(end))
    excess = f"relu(tan(x) / {math.tan(side * end) * (1 + 0.1 / floats)} - 1)"
    return state, state.unit.spelled(f"({state.unit} * (1 - {100 * floats} * {excess}))")


def with_factor_near_one(rng, state):
    """About a state's unit coordinate. Far from zero, it is much changed if a runtime takes the factor for 1."""
    factor = rng.choice(["1.00000003", "1.00000005", "0.999999971"])
    scaled = f"abs({factor} * {state.name}) - {factor} * {state.at(0)}"
    return state.unit.spelled(f"(({scaled}) / {state.length(1)})")
