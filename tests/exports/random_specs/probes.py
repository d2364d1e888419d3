"""The floats at which an export is tried."""

import itertools

import numpy as np

from .expressions import Real


class Probes:
    def __init__(self, plant, seed):
        self.plant = plant
        self.rng = np.random.default_rng(seed)
        self.float = np.dtype(plant.spec.precision).type
        self.size = len(plant.spec.states)
        lo, hi = plant.states.lo, plant.states.hi
        # The least and the greatest float of each range.
        self.least = self.ceil(lo)
        self.greatest = np.where(plant.periodic, self.beside(self.ceil(hi), -1), -self.ceil(-hi))

    def beside(self, floats, direction):
        return np.nextafter(floats, np.where(direction == 0, floats, np.copysign(np.inf, direction)).astype(self.float))

    def ceil(self, values):
        floats = values.astype(self.float)
        return self.beside(floats, 1 * (floats < values))

    def within_period(self, floats):
        return np.where(self.plant.periodic, np.clip(floats, self.least, self.greatest), floats)

    def nearest(self, x):
        return self.within_period(self.plant.states.from_unit(self.plant.wrapped(x)).astype(self.float))

    def around(self, x, distance):
        """For each state, floats on all sides of it: the next ones, and some up to `distance` away."""
        sides = np.array(list(itertools.product((-1, 0, 1), repeat=self.size)))
        distances = [self.plant.rounding, *(distance / 3**power for power in range(5))]
        rings = [self.nearest(x[:, None] + far * sides) for far in distances]
        return np.concatenate([self.within_period(self.beside(ring, sides)) for ring in rings], axis=1)

    def extremes(self, *shape):
        """Numbers from -1 to 1, most of them at an end."""
        return np.clip(self.rng.uniform(-8, 8, shape), -1, 1).astype(Real)

    def anywhere(self, count):
        return self.nearest(self.rng.uniform(-1, 1, (count, self.size)).astype(Real))

    def on_faces(self, count):
        """Most coordinates are on a face or a sensor's error from one, give or take a float."""
        columns = [self.rng.choice(np.array([str(face) for face in own], Real), count) for own in self.plant.spec.faces]
        shape = (count, self.size)
        floats = self.nearest(np.stack(columns, axis=1) + self.plant.errors * self.rng.integers(-1, 2, shape))
        floats = self.within_period(self.beside(floats, self.rng.integers(-1, 2, shape)))
        return np.where(self.rng.random(shape) < 0.8, floats, self.anywhere(count))

    def on_edges(self, status, count):
        """Neighbouring floats between which the status changes, found by bisection."""
        inner = self.anywhere(8 * count)
        inner[::8] = self.nearest(np.zeros(self.size, Real))
        outer = self.nearest(self.rng.uniform(-1.1, 1.1, inner.shape).astype(Real))
        statuses = status(inner)
        differing = np.flatnonzero(statuses != status(outer))[:count]
        inner, outer, statuses = inner[differing], outer[differing], statuses[differing]
        for _ in range(np.finfo(self.float).nmant + 3 if len(differing) else 0):
            middle = inner + (outer - inner) / 2
            is_inner = (status(middle) == statuses)[:, None]
            inner, outer = np.where(is_inner, middle, inner), np.where(is_inner, outer, middle)
        return np.concatenate([inner, outer])

    def in_box(self, box, count):
        """States of a box, many of them on its faces."""
        lo, hi = np.array([[str(end) for end in side] for side in box], Real).T
        return lo + (hi - lo) * np.clip(self.rng.uniform(-0.5, 1.5, (count, self.size)), 0, 1)

    def odd(self, count, values):
        """One coordinate of each is one of `values`."""
        floats = self.anywhere(count)
        floats[np.arange(count), self.rng.integers(0, self.size, count)] = self.rng.choice(values, count)
        return floats
