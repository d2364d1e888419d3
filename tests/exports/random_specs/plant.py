"""The meaning of a spec's dynamics and sets. Arrays have a row for each state, in unit coordinates."""

from functools import reduce

import numpy as np

from .expressions import Real
from .spec import Frame

FLOW_SUBSTEPS = 4


class Plant:
    def __init__(self, spec):
        self.spec = spec
        self.states, self.inputs, self.disturbances = map(Frame, (spec.states, spec.inputs, spec.disturbances))
        self.periodic = np.array([state.kind == "periodic" for state in spec.states])
        self.saturating = np.array([state.kind == "saturating" for state in spec.states])
        self.errors = np.array([str(state.error) for state in spec.states], dtype=Real)
        self.substeps = FLOW_SUBSTEPS if spec.method == "flow" else spec.substeps
        offset = max(abs(variable.centre / variable.radius) for variable in spec.states + spec.inputs)
        # How far this evaluator may be off in a state, and after a step.
        self.rounding = 32 * np.finfo(Real).eps * (1 + float(offset))
        self.step_error = 8 * self.rounding
        if spec.method == "flow":
            self.step_error += (5e-3 if self.saturating.any() else 1e-3) + spec.jump / FLOW_SUBSTEPS

    def wrapped(self, x):
        return np.where(self.periodic, x - 2 * np.floor((x + 1) / 2), x) if self.periodic.any() else x

    def held(self, x):
        return np.where(self.saturating, np.clip(x, -1, 1), x) if self.saturating.any() else x

    def path(self, x, u, winds):
        """The states of one period at which obstacles count. `winds` has the disturbances of each substep of a flow."""
        is_flow, path = self.spec.method == "flow", []
        h, controls = Real(1) / self.substeps, self.inputs.named(u)

        def rates(x, wind):
            variables = self.states.named(self.wrapped(self.held(x) if is_flow else x)) | controls | wind
            result = np.empty_like(x)
            for index, rate in enumerate(self.spec.rates):
                result[:, index] = rate.value(variables)
            return result

        for substep in range(self.substeps):
            wind = self.disturbances.named(winds[substep if is_flow else 0])
            slope = rates(x, wind)
            if self.spec.method in ("rk4", "flow"):
                second = rates(x + h / 2 * slope, wind)
                third = rates(x + h / 2 * second, wind)
                slope = (slope + 2 * (second + third) + rates(x + h * third, wind)) / 6
            x = x + h * slope
            if is_flow or substep == self.substeps - 1:
                x = self.wrapped(self.held(x))
                path.append(x)
        return np.array(path)

    def depth(self, sets, x):
        """Positive inside the union of some sets, and negative outside."""
        variables = self.states.named(x)
        return reduce(np.maximum, (one.value(variables) for one in sets), np.full(len(x), -np.inf))

    def danger(self, x):
        """Positive inside an obstacle or out of range."""
        return np.maximum(self.depth(self.spec.obstacles, x), np.where(self.periodic, -1, abs(x) - 1).max(axis=1))

    def law(self, x):
        """The inputs that the spec's law gives."""
        variables, columns = self.states.named(x), []
        for formula, input in zip(self.spec.law, self.spec.inputs, strict=True):
            wanted = np.broadcast_to(formula.value(variables), len(x))
            columns.append(nearest(input.values, wanted) if input.values else np.clip(wanted, -1, 1))
        return np.stack(columns, axis=1)

    def applied(self, controls):
        """An export's controls as inputs. The float of a discrete input stands for its value."""
        u = self.inputs.to_unit(controls)
        for index, input in enumerate(self.spec.inputs):
            if input.values:
                u[:, index] = nearest(input.values, u[:, index])
        return u


def nearest(values, wanted):
    values = np.array([str(value) for value in values], dtype=Real)
    return values[abs(wanted[:, None] - values).argmin(axis=1)]
