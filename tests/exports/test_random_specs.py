"""RAV_SPECS random specs, from RAV_FIRST_SEED on. See the package random_specs."""

import os
from collections import Counter

from random_specs.generate import generate
from random_specs.trial import run_seeds


def test_random_specs_keep_every_promise():
    count = int(os.environ.get("RAV_SPECS", "400"))
    outcomes = list(run_seeds(int(os.environ.get("RAV_FIRST_SEED", "0")), count))
    failures = [f"{outcome}\n{generate(outcome.seed).text}" for outcome in outcomes if outcome.broken]
    assert not failures, f"{len(failures)} specs fail, first of all:\n\n" + "\n".join(failures[:5])
    # A compiler that proves nothing breaks no promise.
    verdicts = Counter(outcome.verdict for outcome in outcomes)
    assert count < 100 or (verdicts["proven"] > 0.35 * count and verdicts["refused"] < 0.1 * count), verdicts
