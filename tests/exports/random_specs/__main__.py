"""Runs a range of seeds, and lists the failures by the promise that they break."""

import argparse
import sys
from collections import Counter, defaultdict
from pathlib import Path

from .generate import generate
from .trial import run_seeds

parser = argparse.ArgumentParser(prog="python -m random_specs", description=__doc__)
parser.add_argument("--first", type=int, default=0, help="the first seed")
parser.add_argument("--count", type=int, default=500, help="how many seeds")
parser.add_argument("--processes", type=int, help="the default is one for each core")
parser.add_argument("--save", type=Path, help="a folder for each failing spec, as SEED.rav")
parser.add_argument("--show", action="store_true", help="only print the spec of the first seed")
arguments = parser.parse_args()
if arguments.show:
    print(generate(arguments.first).text, end="")
    sys.exit()

verdicts = Counter()
failures = defaultdict(list)
for outcome in run_seeds(arguments.first, arguments.count, arguments.processes):
    verdicts[outcome.verdict] += 1
    if not outcome.broken:
        continue
    print(outcome, flush=True)
    failures[outcome.broken].append(outcome.seed)
    if arguments.save:
        arguments.save.mkdir(parents=True, exist_ok=True)
        comment = "".join(f"// {line}\n" for line in str(outcome).splitlines())
        (arguments.save / f"{outcome.seed}.rav").write_text(comment + generate(outcome.seed).text, encoding="utf-8")
print("\n" + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
for promise, seeds in failures.items():
    print(f"{len(seeds)} times not true that {promise}: seeds {', '.join(map(str, seeds))}")
sys.exit(bool(failures))
