"""Runs the embedded size once with each planted fault, and fails unless the right check catches it."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from tests.support.server import Server
from tests.system.chaos import checker
from tests.system.chaos.checker.history import History
from tests.system.chaos.installations import FROZEN
from tests.system.chaos.plants import PLANTS
from tests.system.chaos.run import run

parser = argparse.ArgumentParser(prog="python -m tests.system.chaos.planted", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"only these, of: {', '.join(PLANTS)}")
names = parser.parse_args().names or list(PLANTS)
if unknown := [name for name in names if name not in PLANTS]:
    parser.error(f"No fault is named {unknown[0]}. There are: {', '.join(PLANTS)}")

# So that the server is ended too.
signal.signal(signal.SIGTERM, signal.default_int_handler)
directory, missed = Path(tempfile.mkdtemp(prefix="secondkey-planted-")), []
print(f"The histories and logs go to {directory}", flush=True)
original = Server(directory)
original.cli("migrate")
for name in names:
    plant = PLANTS[name]
    # With no other fault, so that nothing else can be what the check reports.
    run(
        "embedded",
        directory / name,
        seed=1,
        operations=plant.operations,
        faults=[FROZEN] if plant.freezes else [],
        plant=name,
        migrated=original.data_dir,
    )
    result = checker.check(History.read(directory / name))[plant.check]
    if found := [each for each in result.violations if plant.says in each]:
        print(f"{name}: caught by '{plant.check}' in {len(found)} of {result.cases} cases.\n    {found[0]}", flush=True)
    else:
        missed.append(name)
        print(f"{name}: NOT CAUGHT by '{plant.check}' in {result.cases} cases. Is {plant.seam} still used?", flush=True)
print(f"\n{len(names) - len(missed)} of {len(names)} planted faults were caught.")
sys.exit(1 if missed else 0)
