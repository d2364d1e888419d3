"""Random specs, whose exports are held to docs/guarantees.md by an evaluator that shares no code with rav.

A seed fixes a spec and all that is tried on it. From tests/exports, with RAV naming the program:

    python -m random_specs --count 5000 --save failures    # lists each failing seed, and saves its spec
    python -m random_specs --first 17 --show               # prints the spec of one seed

test_random_specs.py runs RAV_SPECS seeds from RAV_FIRST_SEED on.

A new feature of the language goes into `generate`, or `formulas` if it is part of an expression. Its meaning goes into
`spec` and `plant`, and what it guarantees into `promises`.
"""
