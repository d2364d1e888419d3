"""The promises of docs/guarantees.md and docs/regions.md. Each check raises `Broken` only beyond doubt."""

import numpy as np

from .expressions import Real

PROBES = 200
# After the first step, this many runs go on for at most this many steps.
RUNS = 64
STEPS = 40


class Broken(Exception):
    """Its arguments are the promise and the evidence."""


def require(holds, promise, **evidence):
    """`holds` and each array of `evidence` have a row for each trial."""
    if not np.all(holds):
        row = np.argmin(holds)
        shown = (f"{name} {np.asarray(rows[row], dtype=float).tolist()}" for name, rows in evidence.items())
        raise Broken(promise, ", ".join(shown))


def require_near(probes, x, distance, accepts, promise, **evidence):
    """A real state is no float, so it is enough that one float beside it is accepted. Gives where the nearest is."""
    is_accepted = accepts(probes.nearest(x), np.arange(len(x)))
    doubtful = np.flatnonzero(~is_accepted)[:RUNS]
    if len(doubtful):
        floats = probes.around(x[doubtful], distance)
        accepted = accepts(floats.reshape(-1, probes.size), np.repeat(doubtful, floats.shape[1]))
        evidence = {name: rows[doubtful] for name, rows in (evidence | {"at": probes.nearest(x)}).items()}
        require(accepted.reshape(len(doubtful), -1).any(axis=1), promise, **evidence)
    return is_accepted


def true_states(probes, readings, errors):
    plant = probes.plant
    return plant.wrapped(plant.held(plant.states.to_unit(readings) - errors))


def check_loop(probes, readings, export, inside, max_steps):
    """Runs the closed loop from each reading under extreme disturbances and sensor errors.

    `export` takes readings and the numbers of their runs, and gives inputs and statuses. `inside` is the region's test.
    The first `PROBES` readings must be random ones.
    """
    plant, rng = probes.plant, probes.rng
    spec, runs = plant.spec, np.arange(len(readings))
    errors = plant.errors * probes.extremes(*readings.shape)
    # For each run, at how many samples it has had status 2.
    waits = np.zeros(len(runs), int)
    for step in range(STEPS):
        u, status = export(readings, runs)
        x = true_states(probes, readings, errors)
        seen = {"reading": readings, "status": status, "true state": plant.states.from_unit(x)}
        require((status == 0) | (plant.danger(x) <= plant.rounding), "a state with a status is safe", **seen)
        require(np.isin(status, (0, 1, 2, 3) if spec.has_goal or inside else (0, 1)), "the status is known", **seen)
        if inside:
            arrived = {name: rows[status == 3] for name, rows in seen.items()}
            promise = "status 3 puts every true state in the region"
            # Each export rounds v in its own way, which moves the region's edge a little.
            require_near(probes, x[status == 3], 1e-3, lambda floats, _: inside(floats), promise, **arrived)
        else:
            in_goal = plant.depth(spec.goals, x) >= -plant.rounding
            require((status != 3) | in_goal, "status 3 puts every true state in the goal", **seen)
        # A run that keeps to faces can be rounded back over one, which the guarantee counts as a sensor error.
        allowed = np.where(runs < PROBES, max_steps, 2 * max_steps + 1)
        waits[runs] += status == 2
        require(waits[runs] <= allowed, "status 3 comes within max_steps", **seen)

        goes_on = (status > 0) & (status < 3 if not inside else True) & ((status == 2) | (step < 4))
        live = rng.permutation(np.flatnonzero(goes_on))[: RUNS if step else None]
        if not len(live):
            return
        x, u, status, runs = x[live], u[live], status[live], runs[live]
        seen = {name: rows[live] for name, rows in seen.items()} | {"control": plant.inputs.from_unit(u)}
        winds = probes.extremes(plant.substeps, len(x), len(spec.disturbances))
        path = plant.path(x, u, np.where(runs[:, None] % 4 == 0, winds, winds[0]))
        danger = plant.danger(path.reshape(-1, probes.size)).reshape(len(path), -1).max(axis=0)
        require(danger <= 2 * plant.step_error, "a step stays safe", **seen, to=plant.states.from_unit(path[-1]))

        errors = plant.errors * probes.extremes(*x.shape)
        read = path[-1] + errors

        def keeps_status(floats, rows, runs=runs, status=status):
            return export(floats, runs[rows])[1] >= status[rows]

        kept = require_near(probes, read, plant.step_error, keeps_status, "the status never falls", **seen)
        readings, errors, runs = probes.nearest(read)[kept], errors[kept], runs[kept]
        if not kept.any():
            return


def check_region(probes, inside):
    """NAME.onnx on its own. Where the law is known, the region must hold it in."""
    plant = probes.plant
    readings = np.concatenate([probes.anywhere(PROBES), probes.on_faces(PROBES)])
    odd = probes.odd(16, [np.nan, np.inf, -np.inf])
    require(~inside(odd), "what is no number is in no region", reading=odd)
    is_safe = plant.danger(true_states(probes, readings, 0)) <= plant.rounding
    require(~inside(readings) | is_safe, "a region is safe", reading=readings)
    if plant.spec.law and not plant.spec.goal_is_region and not plant.errors.any():

        def export(floats, _):
            return plant.law(plant.states.to_unit(floats)), 3 * inside(floats)

        check_loop(probes, np.concatenate([readings, probes.on_edges(inside, 32)]), export, inside, 0)


def check_outputs(probes, readings, run):
    """What holds of each export at any float."""
    plant, largest = probes.plant, np.finfo(probes.float).max
    readings = np.concatenate([readings, probes.odd(32, [np.nan, np.inf, -np.inf, largest, -largest, -0.0, 1e-40])])
    controls, status = run(readings)
    seen = {"reading": readings, "status": status, "control": controls}
    require(np.isfinite(readings).all(axis=1) | (status == 0), "what is no number has status 0", **seen)
    for control, input in zip(controls.T, plant.spec.inputs, strict=True):
        if input.values:
            values = np.array([input.at(value) for value in input.values], Real).astype(probes.float)
            is_allowed = abs(control[:, None] - values).min(axis=1) <= np.spacing(abs(values).max())
        else:
            is_allowed = (input.ends[0] <= control) & (control <= input.ends[1])
        require(is_allowed, "a control is finite and in range", **seen)

    random = readings[:PROBES]
    for ends, inner in (plant.states.lo, probes.least), (plant.states.hi, probes.greatest):
        if plant.saturating.any():
            at_end, within = (np.where(plant.saturating, end.astype(probes.float), random) for end in (ends, inner))
            promise = "the float of a saturating state's end is that end"
            require(run(at_end)[1] == run(within)[1], promise, reading=at_end)
    if plant.periodic.any():
        turns = probes.rng.integers(-2, 3, random.shape) * plant.periodic
        turned = (random + turns * 2 * plant.states.radius).astype(probes.float)
        require_mostly(run(turned)[1] == status[:PROBES], "a periodic state stands for its reduction", reading=turned)
    if plant.spec.law:
        is_law = np.isin(status[:PROBES], (1, 2) * plant.spec.has_policy + (3,) * plant.spec.goal_is_region)
        miss = abs(plant.applied(controls[:PROBES]) - plant.law(plant.states.to_unit(random))).max(axis=1)
        require_mostly(~is_law | (miss < 1e-3), "the export holds the given law", **seen)


def require_mostly(holds, promise, **evidence):
    """For what fails within a rounding of a face, which few random states are."""
    if np.count_nonzero(~holds) > 3:
        require(holds, promise, **evidence)


def check_agreement(probes, readings, in_c, in_onnx, summary):
    (controls, status), (other_controls, other_status) = in_c(readings), in_onnx(readings)
    seen = {"reading": readings, "in C": status, "in ONNX": other_status}
    agree = status == other_status
    if probes.plant.spec.goal_is_region:
        # Each rounds v in its own way.
        require_mostly(agree[:PROBES], "C and ONNX give one status", **seen)
        agree |= (status == 3) | (other_status == 3)
    require(agree, "C and ONNX give one status", **seen)
    if not probes.plant.spec.has_policy and summary.get("networks"):
        is_close = abs(controls - other_controls).max(axis=1) <= 2 * summary["networks"]["control_error"]
        is_steered = np.isin(status, (1, 2)) & (status == other_status)
        require(
            ~is_steered | is_close, "C and ONNX give one control", reading=readings, C=controls, ONNX=other_controls
        )


def check_verdict(probes, run, summary):
    plant = probes.plant
    spec, least = plant.spec, 2 if plant.spec.has_goal else 1
    require(spec.within is None or (summary["max_steps"] or 0) <= spec.within, "max_steps is within the horizon")
    for box in spec.starts if summary["verdict"] == "proven" else []:
        x = probes.in_box(box, RUNS) + plant.errors * probes.extremes(RUNS, probes.size)
        require_near(probes, x, 0, lambda floats, _: run(floats)[1] >= least, "proven covers all of start")
    if spec.goal_is_region and summary["verdict"] == "unproven":
        grown = [(lo - 0.01, hi + 0.01) for lo, hi in spec.starts[0]]
        x = probes.in_box(grown, PROBES) + 2 * plant.errors * probes.extremes(PROBES, probes.size)
        require((run(probes.nearest(x))[1] != 3).any(), "a start well inside the region is proven")


def check_counterexample(plant, example):
    spec = plant.spec
    states = plant.states.to_unit(np.array(example["states"], Real))
    doubt = 1e4 * plant.rounding
    lo, hi = np.array(spec.starts, float).transpose(2, 0, 1)
    outside = abs(plant.wrapped(states[0] - (lo + hi) / 2)) - (hi - lo) / 2
    require((outside <= doubt).all(axis=1).any(), "a counterexample begins in start")
    wind = plant.disturbances.to_unit(np.array([example["disturbances"]], Real))
    require(abs(wind) <= 1 + doubt, "a counterexample's disturbances are in range")
    if spec.law:
        for step in range(1, len(states)):
            x = states[step - 1 : step]
            states[step] = plant.path(x, plant.law(x), [wind] * plant.substeps)[-1, 0]
        doubt += len(states) * plant.step_error
    is_late = spec.within is not None and len(states) > spec.within
    require(is_late or plant.danger(states).max() >= -doubt, "a counterexample breaks the spec")
    arrives = (plant.depth(spec.goals, states) > doubt) & (np.maximum.accumulate(plant.danger(states)) < -doubt)
    require(~arrives, "a counterexample does not reach the goal")
