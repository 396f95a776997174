"""Adds a record."""

import argparse
import contextlib
import tempfile

from tests.releases import recorder, records, run_cases, thread_cases

known = thread_cases.CASES | run_cases.CASES
parser = argparse.ArgumentParser(prog="python -m tests.releases")
parser.add_argument("name", help="the new folder's")
parser.add_argument("cases", nargs="*", default=list(known), help="by default, all")
arguments = parser.parse_args()
folder = records.FOLDER / arguments.name
if folder.exists():
    parser.error(f"{folder} exists, and a record is never changed")
if unknown := set(arguments.cases) - set(known):
    parser.error(f"no such case: {', '.join(sorted(unknown))}. The cases are: {', '.join(known)}")

with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    made = recorder.record(arguments.cases)
folder.mkdir()
for name, parts in made.items():
    records.write(folder / f"{name}.jsonl", parts)
