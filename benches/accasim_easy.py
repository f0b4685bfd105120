"""Replays a scenario's SWF log in AccaSim 1.1.3 with EASY backfill, writing no per-job file.

Usage: accasim_easy.py SCENARIO, with Python 3.9, which AccaSim needs.
"""

# AccaSim ships no types, and is installed only where this runs.
# mypy: disable-error-code="import-not-found"

import gzip
import json
import re
import sys
import tempfile
from pathlib import Path

from accasim.base.allocator_class import FirstFit
from accasim.base.scheduler_class import EASYBackfilling
from accasim.base.simulator_class import Simulator


def main(scenario: Path) -> None:
    # Python 3.9 has no TOML reader, and the scenario has only plain `key = value` lines.
    keys = dict(re.findall(r'^(\w+) = "?([^"\n]*)', scenario.read_text(), re.MULTILINE))
    machine = {
        "groups": {"node": {"core": 1, "mem": 10**12}},
        "resources": {"node": int(keys["nodes"])},
    }
    with tempfile.TemporaryDirectory() as scratch:
        log, system = Path(scratch, "log.swf"), Path(scratch, "system.json")
        log.write_bytes(gzip.decompress((scenario.parent / keys["trace"]).read_bytes()))
        system.write_text(json.dumps(machine))
        simulator = Simulator(
            str(log),
            str(system),
            EASYBackfilling(FirstFit()),
            scheduling_output=False,
            RESULTS_FOLDER_PATH=scratch,
        )
        simulator.start_simulation()
        if simulator.dispatched_jobs == 0 or simulator.rejected_jobs > 0:
            sys.exit("AccaSim did not run every job")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
