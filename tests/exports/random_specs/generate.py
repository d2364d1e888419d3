"""Makes the spec of a seed: a small plant that can mostly be controlled, in random units, with random claims."""

import operator
import random
from decimal import Decimal
from functools import reduce

import numpy as np

from . import formulas
from .expressions import PI, Expr, call, choose, number
from .spec import Spec, Variable, spell

RANGES = [(-1, 1), (-2, 2), (0, 10), (0, 2), (0, "13.9"), ("-0.3", "0.7"), ("0.1", "2.3"), ("-4.7", "-1.1")]
CLAIMS = {"synthesis": 8, "policy": 2.5, "brink": 3, "region": 4, "hold": 3, "easy": 0.5}
# "own": each state has an input. "chain": a double integrator. "idle": one more state, which has no input.
SHAPES = {("own",): 16, ("own", "idle"): 3, ("own", "own"): 1, ("chain", "own"): 3, ("chain", "own", "idle"): 0.5}


def generate(seed):
    return Generator(seed).spec


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.spec = Spec()
        self.claim = self.weighted(CLAIMS)
        self.shape = self.weighted(SHAPES | ({} if self.claim == "synthesis" else {("own",): 60}))
        self.step = self.pick(0.1, 0.2, 0.25, 0.3)
        self.target = 0 if self.claim == "region" else self.pick(0, 0, 0.25, -0.4, 0.5)
        # A policy that is neither proven nor refuted takes seconds, so most have wide margins.
        self.is_plain = self.claim == "policy" and self.chance(0.95)
        self.is_far = self.claim == "brink" and self.chance(0.2)
        {"easy": self.easy, "brink": self.brink, "hold": self.hold}.get(self.claim, self.general)()

    def general(self):
        self.spec.has_region = self.claim == "region"
        self.spec.has_policy = self.claim == "policy" or (
            self.shape == ("own",) and self.spec.has_region and self.chance(0.05)
        )
        if not self.spec.has_policy and self.chance(0.5):
            self.spec.precision = "float32"
        self.variables()
        self.dynamics(self.weighted({"map": 5, "flow": 3, "euler": 1, "rk4": 0.5}), self.rates())
        self.partition_states()
        self.obstacles()
        if self.spec.has_region:
            self.region()
        else:
            self.goals()
            self.starts()
        if self.claim == "policy":
            self.policy(self.law())
        elif not self.spec.has_policy:
            self.synthesis()

    def pick(self, *options):
        return self.rng.choice(options)

    def chance(self, probability):
        return self.rng.random() < probability

    def weighted(self, weights):
        return self.rng.choices(list(weights), weights.values())[0]

    def add(self, item):
        self.spec.items.append(item)

    def scale(self):
        return Decimal(10) ** (self.rng.randint(-18, 18) if self.chance(0.3) else 0)

    def variable(self, name, offset=0, **fields):
        lo, hi = map(Decimal, self.pick(*RANGES))
        scale = self.scale()
        return Variable(name, ((lo + hi) / 2 + offset * (hi - lo)) * scale, (hi - lo) / 2 * scale, **fields)

    def state(self, name):
        kind = self.weighted({"": 5, "saturating": 3, "periodic": 2})
        error = self.pick(0.002, 0.01, 0.03) if self.chance(0.2) else 0
        if kind == "periodic" and self.chance(0.7):
            return Variable(name, Decimal(self.pick(0, 1)), Decimal(1), in_turns=True, kind=kind, error=error)
        farthest = 1 if self.spec.precision == "float32" else 7
        offset = self.pick(1, -1) * 10 ** self.rng.randint(0, farthest) if self.chance(0.1) else 0
        return self.variable(name, offset, kind=kind, error=error)

    def variables(self):
        spec = self.spec
        spec.states = [self.state(name) for name in self.pick("xyz", "pθv")[: len(self.shape)]]
        for index in range(self.shape.count("own")):
            is_discrete = not spec.has_region and self.chance(0.25)
            values = self.pick((-1, 1), (-1, 1), (-1, 0, 1), (-1, -0.3, 0.2, 1)) if is_discrete else ()
            spec.inputs.append(self.variable(f"u{index}", values=values))
        spec.disturbances = [self.variable(f"w{index}") for index in range(self.pick(0, 0, 0, 1, 1, 2))]
        self.declare()

    def declare(self):
        spec = self.spec
        spec.faces = [[-1, 0, 1] for _ in spec.states]
        for keyword, variables in ("state", spec.states), ("input", spec.inputs), ("disturbance", spec.disturbances):
            spec.items += [variable.declaration(keyword) for variable in variables]

    def seen(self, state):
        """A state as the dynamics read it, without a jump at a seam."""
        return call("sin", PI * state.unit) / 2 if state.kind == "periodic" else state.unit

    def rates(self):
        spec, rates = self.spec, []
        inputs = iter(spec.inputs)
        leaves = [self.seen(state) for state in spec.states] + [input.unit for input in spec.inputs]
        for index, (state, role) in enumerate(zip(spec.states, self.shape, strict=True)):
            own = leaves[index]
            if role == "chain":
                rate = self.pick(0.5, 1) * leaves[index + 1]
            elif role == "idle":
                drifts = state.kind and not spec.has_region and self.chance(0.6)
                rate = number(self.pick(0.5, -0.25, 0)) if drifts else -1 * own + 0.2 * leaves[0]
            else:
                growth = (
                    self.pick(0.3, 0.6)
                    if spec.has_region
                    else self.pick(0, 0, 0.3, -0.5, 0.1 if self.is_plain else 1.2)
                )
                rate = next(inputs).unit
                rate = rate + growth * own if growth else rate
            for _ in range(self.pick(0, 0, 1, 1, 2) if role == "own" else self.pick(0, 0, 0, 1)):
                rate = rate + self.side_effect(own, leaves)
            rates.append(rate)
        for wind in spec.disturbances:
            index = self.rng.randrange(len(rates))
            push = wind.unit if self.chance(0.7) else wind.unit * self.pick(*leaves)
            rates[index] += self.pick(1e-18, 0.01, 0.05, 0.05 if spec.has_region or self.is_plain else 0.2) * push
        return rates

    def side_effect(self, own, leaves):
        size = self.pick(0.1, -0.1, 0.2, -0.2)
        kind = "smooth"
        if not self.spec.has_region:
            kind = self.weighted({"smooth": 4, "kinked": 3, "jumping": 1, "drag": 1, "friction": 1})
        if kind in ("jumping", "friction"):
            self.spec.jump += 2 * abs(size) * self.step
        if kind == "drag":
            return -abs(size) * own * call("abs", own)
        if kind == "friction":
            return -abs(size) * call("sign", own)
        forms = {"smooth": formulas.SMOOTH, "kinked": formulas.KINKED, "jumping": formulas.JUMPING}[kind]
        return size * formulas.term(self.rng, leaves, forms)

    def dynamics(self, method, rates):
        spec = self.spec
        spec.method = method
        spec.rates = [self.step * rate for rate in rates]
        names = [state.name for state in spec.states]
        steps = [f"{state.length(self.step)} * {rate}" for state, rate in zip(spec.states, rates, strict=True)]
        if method == "map":
            head, verb = "dynamics", "next"
            values = [f"{name} + {step}" for name, step in zip(names, steps, strict=True)]
        else:
            spec.substeps = self.pick(1, 2, 3) if method == "euler" else 1
            self.add(f"const dt = {spell(Decimal(self.pick('0.1', '0.5', '1')) * self.scale())}")
            head, verb = "dynamics every dt" + ("" if method == "flow" else f" by {method}({spec.substeps})"), "der"
            values = [f"{step} / dt" for step in steps]
        lines = [f"{verb} {name} = {value}" for name, value in zip(names, values, strict=True)]
        if len(names) > 1 and self.chance(0.3):
            lines = [f"let all = ({', '.join(values)})", f"{verb} ({', '.join(names)}) = all"]
        self.add(f"{head} {{\n    " + "\n    ".join(lines) + "\n}")

    def partition_states(self):
        states, axes = self.spec.states, []
        if len(states) == 1 and self.chance(0.1):
            return
        for state, role, faces in zip(states, self.shape, self.spec.faces, strict=True):
            counts = {1: (4, 10, 16, 20, 25, 40), 2: (10, 16, 20), 3: (10,)}[len(states)]
            counts = (20, 32) if self.is_plain else counts
            count = self.pick(2, 5, 8) if role == "idle" else self.pick(*counts)
            form = "equal" if state.kind == "periodic" else self.weighted({"equal": 8, "part": 1, "cuts": 1})
            reach = Decimal("0.9" if form == "part" else 1)
            cuts = [round(reach * (Decimal(2 * index) / count - 1), 6) for index in range(count + 1)]
            if form == "cuts":
                cuts = [cut * (3 + cut * cut) / 4 for cut in cuts]
            faces += cuts
            axis = {
                "equal": count,
                "part": f"{count} in [{state.at(-reach)}, {state.at(reach)}]",
                "cuts": f"cuts [{', '.join(map(state.at, cuts))}]",
            }[form]
            axes.append(f"{state.name}: {axis}")
        self.add(f"partition state {{ {', '.join(axes)} }}")

    def between(self, index, lo, hi):
        """The condition that a state is between two unit coordinates, in one of the ways to write that."""
        state = self.spec.states[index]
        lo, hi = Decimal(str(lo)), Decimal(str(hi))
        self.spec.faces[index] += [lo, hi]
        name, least, most = state.name, state.at(lo), state.at(hi)
        distance = state.unit - (lo + hi) / 2
        forms = [f"{name} in [{least}, {most}]"]
        if state.kind == "periodic":
            unwrapped = distance.value
            distance = Expr("", lambda variables: np.mod(unwrapped(variables) + 1, 2) - 1)
        else:
            forms += [
                f"{least} <= {name} <= {most}",
                f"abs({name} - {state.at((lo + hi) / 2)}) <= {state.length((hi - lo) / 2)}",
                f"(not ({name} < {least} or {name} > {most}))",
                f"{state.unit} in [{lo}, {hi}]",
            ]
        text = f"{name} == {least}" if lo == hi else self.pick(*forms)
        return (call("abs", distance) <= (hi - lo) / 2).spelled(text)

    def beyond(self, index, face, side):
        """The condition that a state is on one side of a unit coordinate."""
        state = self.spec.states[index]
        if state.kind == "periodic":
            return self.between(index, *sorted([face, side]))
        self.spec.faces[index].append(face)
        condition = state.unit >= face if side > 0 else state.unit <= face
        return condition.spelled(f"{state.name} {'>=' if side > 0 else '<='} {state.at(face)}")

    def disc(self, x, y, radius):
        first, second = (state.unit for state in self.spec.states[:2])
        if (use := "use std::shapes::disc") not in self.spec.items:
            self.add(use)
        inside = (first - x) ** 2 + (second - y) ** 2 <= number(radius) ** 2
        return inside.spelled(f"disc({first}, {second}, {x}, {y}, {radius}, 0)")

    def is_plane(self):
        return len(self.shape) > 1 and all(state.kind != "periodic" for state in self.spec.states[:2])

    def obstacles(self):
        for index in range(self.pick(0, 1, 1, 2)):
            side = self.pick(1, -1)
            face = side * self.pick(0.7, 0.75, 0.8, 0.83)
            form = self.weighted({"end": 4, "wall": 2, "disc": 3 * self.is_plane(), "slope": 2 * self.is_plane()})
            if form == "end":
                condition = self.beyond(0, face, side)
            elif form == "wall":
                condition = self.between(0, face, round(face + self.pick(0.001, 0.05, 0.1), 3))
                if len(self.shape) > 1:
                    condition &= self.between(1, -0.5, self.pick(0, 0.6))
            elif form == "disc":
                condition = self.disc(face, self.pick(0, 0.5, -0.7), self.pick(0.05, 0.2))
            else:
                condition = side * self.spec.states[0].unit + 0.5 * call("sin", self.spec.states[1].unit) > 0.9
            self.spec.obstacles.append(condition)
            self.add(f"obstacle o{index} {{ {condition} }}")

    def goals(self):
        spec = self.spec
        form = self.weighted({"none": 6, "box": 11, "two": 1, "disc": 3 * self.is_plane(), "all": 1})
        radius = self.pick(0.37, 0.4) if self.is_plain else self.pick(0.2, 0.25, 0.3, 0.37)
        if form == "all":
            spec.goals = [~reduce(operator.or_, spec.obstacles) if spec.obstacles else self.between(0, -1, 1)]
        elif form == "disc":
            spec.goals = [self.disc(self.target, 0, 2 * radius)]
        elif form != "none":
            spec.goals = [self.between(0, round(self.target - radius, 2), round(self.target + radius, 2))]
            if len(self.shape) > 1 and self.shape[1] == "own":
                spec.goals[0] &= self.between(1, -0.5, 0.5)
            if form == "two":
                spec.goals.append(self.beyond(0, -0.6, -1))
        spec.within = self.pick(0, 2, 5, 12, 30) if spec.goals and self.chance(0.2) else None
        within = "" if spec.within is None else f" within {spec.within}"
        spec.items += [f"goal g{index}{within} {{ {goal} }}" for index, goal in enumerate(spec.goals)]

    def start(self, box):
        self.spec.starts.append(box)
        self.add(f"start {{ {', '.join(str(self.between(index, *side)) for index, side in enumerate(box))} }}")

    def starts(self):
        first = self.spec.states[0]
        seam = 6 * (first.kind == "periodic")
        weights = {"none": 3, "box": 10, "two": 1, "point": 2, "end": 1 + seam, "empty": 0.3}
        form = self.weighted(weights | ({"none": 0, "end": int(not seam)} if self.is_plain else {}))
        if form == "empty":
            self.spec.start_is_empty = True
            name, face = first.name, first.at(self.pick(-0.5, 0, 0.3))
            empty = [f"{name} >= {face}, {name} < {face}", f"{name} > {face}, {name} <= {face}"]
            self.add(f"start {{ {self.pick(*empty, f'{name} > {first.at(1)}')} }}")
            return
        for _ in range({"none": 0, "two": 2}.get(form, 1)):
            lo = self.pick(1, 1, -1) if form == "end" else self.pick(-0.6, -0.5, -0.33, 0, 0.2, 0.4)
            width = 0 if form in ("point", "end") else self.pick(0.01, 0.1, 0.2)
            others = [self.pick((0, 0), (-0.1, 0.1), (0, 0.2)) for _ in self.shape[1:]]
            self.start([(lo, round(lo + width, 2)), *others])

    def misread(self, state):
        """About a state's unit coordinate, in a form that floats may get wrong."""
        if self.is_far:
            return formulas.with_factor_near_one(self.rng, state)
        return formulas.fragile(self.rng, state.unit, self.spec.precision)

    def law(self):
        """The texts of a law that steers to the target."""
        spec, law, texts = self.spec, [], []
        is_fragile = not spec.has_policy and self.chance(0.25)

        def read(index):
            return self.misread(spec.states[index]) if is_fragile else spec.states[index].unit

        driven = [index for index, role in enumerate(self.shape) if role == "own"]
        for index, input in zip(driven, spec.inputs, strict=True):
            error = read(0) - self.target if index == 0 else read(index)
            if self.shape[0] == "chain":
                error += self.pick(0.5, 1) * (spec.states[0].unit - self.target)
            push = (-3 if self.is_plain else self.pick(-1.5, -2, -3)) * error
            form = self.weighted({"linear": 4, "tanh": 1, "bent": 2, "switch": 0 if spec.has_region else 1})
            if form == "tanh":
                push = call("tanh", push)
            elif form == "bent":
                forms = formulas.SMOOTH if spec.has_region else formulas.SMOOTH + formulas.KINKED
                push += 0.2 * formulas.term(self.rng, [state.unit for state in spec.states], forms)
            elif form == "switch":
                push = self.pick(call("sign", push + 0.0137), choose(push > 0.0137, 0.8, -0.8))
            if self.claim == "policy" and self.chance(0.1):
                push = -0.5 * push
            law.append(push)
            texts.append(input.from_unit(push))
        spec.law = None if is_fragile else law
        return texts

    def assignments(self, texts):
        return ", ".join(f"{input.name} = {text}" for input, text in zip(self.spec.inputs, texts, strict=True))

    def policy(self, texts):
        self.add(f"policy {{ {self.assignments(texts)} }}")

    def region(self):
        spec = self.spec
        fields = [f"equilibrium: ({', '.join(state.at(0) for state in spec.states)})"]
        if spec.has_policy:
            self.policy(self.law())
        elif self.chance(0.2):
            weights = [
                ", ".join(f"1 / {variable.length(1)}^2" for variable in group) for group in (spec.states, spec.inputs)
            ]
            fields.append("policy: lqr(({}), ({}))".format(*weights))
        else:
            fields.append(f"policy: ({', '.join(self.law())})")
        is_learned = len(self.shape) == 1 and self.chance(0.02)
        fields.append("hidden: [4]" if is_learned else "candidate: quadratic")
        self.add(f"lyapunov hold {{ {', '.join(fields)} }}")
        spec.goal_is_region = self.chance(0.85)
        if spec.goal_is_region:
            self.add("goal settle { hold }")
            first = self.pick((-0.001, 0.001), (0, 0.01), (0.1, 0.2), (-0.6, -0.5))
            self.start([first] + [(0, 0.01)] * (len(self.shape) - 1))

    def synthesis(self):
        spec, axes = self.spec, []
        driven = [state for state, role in zip(spec.states, self.shape, strict=True) if role == "own"]
        for input, state in zip(spec.inputs, driven, strict=True):
            if input.values:
                continue
            levels = f"at [{', '.join(map(input.at, (-1, -0.4, 0, 0.4, 1)))}]"
            forms = [5, f"5 in [{input.at(-1.4)}, {input.at(1.4)}]", f"{levels} +- {input.length(self.pick(0, 0.05))}"]
            axes.append(f"offset {input.name}: {self.pick(*forms)}")
            if len(spec.inputs) == 1 and self.chance(0.25):
                gain = f"{input.length(1)} / {state.length(1)}"
                axes.append(f"gain {input.name}.{state.name}: {self.pick(1, 2)} in [-2 * {gain}, -{gain}]")
        if axes and (len(self.shape) > 1 or self.chance(0.9)):
            self.add(f"partition controller {{ {', '.join(axes + ['frame: world'] * self.chance(0.1))} }}")
        hidden = self.pick("", "", "", "hidden: [3], ", "hidden: [2, 2], ")
        self.add(f"architecture {{ {hidden}precision: {spec.precision} }}")
        first = spec.states[0].unit
        if self.chance(0.15):
            imitated = ", ".join(input.from_unit(self.pick(-2, 3) * first) for input in spec.inputs)
            field = self.pick("seed: 7", f"cost: 1 + {spec.inputs[0].unit}^2", f"imitate: ({imitated})")
            self.add(f"training {{ {field} }}")
        if self.chance(0.15):
            wild = self.pick(f"(1 / {first})", f"ln({first})", f"exp(1000 * {first})", f"tan(9 * {first})")
            self.add(f"fallback {{ {self.assignments(input.from_unit(wild) for input in spec.inputs)} }}")

    def brink(self):
        """A policy that floats may get wrong, and a start that one wrong step takes out of range.

        Nearly all of the range is goal, or a proof that fails would take seconds to give up.
        """
        spec = self.spec
        spec.has_policy = True
        hazard = "misread" if self.is_far else self.weighted({"misread": 7, "tie": 2, "pole": 1})
        state = self.variable("x", 10**7 * self.is_far)
        input = self.variable("u", values=(-1, 1) if hazard == "tie" else ())
        side = self.pick(1, -1)
        if hazard == "pole":
            state, reading = formulas.up_to_pole(self.rng, side)
        elif hazard == "tie":
            reading = self.pick(1e-17, 1e-18) * state.unit
        else:
            reading = self.misread(state)
        self.shape = ("own",)
        spec.states, spec.inputs = [state], [input]
        self.declare()
        self.dynamics("map", [input.unit + 0.6 * state.unit])
        # Far from zero, floats cannot tell fine cells apart.
        cells, edge = (50, 0.96) if self.is_far else (500, 0.992)
        self.add(f"partition state {{ x: {cells} }}")
        self.start([(0.999 * side, 0.999 * side)])
        spec.goals = [self.between(0, *sorted([edge * side, -side]))]
        self.add(f"goal g {{ {spec.goals[0]} }}")
        self.policy([input.from_unit(-1 * reading)])

    def hold(self):
        """A region whose law floats may get wrong, on a plant that leaves it without that law."""
        spec = self.spec
        self.shape = ("own",)
        spec.has_region = spec.goal_is_region = True
        spec.precision = self.weighted({"float32": 4, "float64": 1})
        state, input = (Variable(name, Decimal(0), self.pick(1, 2) * self.scale()) for name in "xu")
        spec.states, spec.inputs = [state], [input]
        self.declare()
        # A fast plant saturates its input, so that the region may be smaller than a cell.
        is_fast = self.chance(0.2)
        self.dynamics("map", [input.unit + (12 if is_fast else 0.6) * state.unit])
        law = input.from_unit(-15 * state.unit if is_fast else -1 * self.misread(state))
        self.add(f"lyapunov hold {{ equilibrium: (0), policy: {law}, candidate: quadratic }}")
        self.add("goal settle { hold }")
        self.start([self.pick((-0.001, 0.001), (0.1, 0.2))])
        self.partition_states()
        self.synthesis()

    def easy(self):
        """A mass that is pushed to a wide goal against drag, friction or a clamp."""
        spec = self.spec
        self.shape, self.step = ("own",), 0.1
        spec.is_easy = True
        spec.states, spec.inputs = [self.variable("v")], [self.variable("u")]
        self.declare()
        speed = spec.states[0].unit
        resistance = self.pick(speed * call("abs", speed), call("sign", speed), call("clamp", speed, -0.2, 0.5))
        spec.jump = 0.04
        self.dynamics("flow", [spec.inputs[0].unit - 0.2 * resistance])
        spec.goals = [self.between(0, 0.3, 0.8)]
        self.add(f"goal g {{ {spec.goals[0]} }}")
        self.start([(-0.5, -0.25)])
        self.add("partition state { v: 50 }")
        if self.chance(0.5):
            spec.has_policy, spec.law = True, [number(1)]
            self.policy([spec.inputs[0].at(1)])
