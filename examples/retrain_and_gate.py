"""A pipeline step: retrain a model on a new log, but only if the robot is still the one that was deployed on.

    python examples/retrain_and_gate.py deployed_log.csv new_log.csv candidate.json --threshold 0.3

It needs a running `pcdist serve`, at PCDIST_URL or else on this machine. The gate is on the rows of the two logs,
since two models of one source can be as far apart as two of different sources. The candidate is written only if no
difference above the threshold can be found. The exit status is that of `pcdist compare`.
"""

import argparse
import sys
from pathlib import Path

from pcdist import PcdistError
from pcdist.client import Client

STATUSES = {"within": 0, "exceeds": 1, "undecided": 3}


def gate(client: Client, deployed: Path, log: Path, candidate: Path, threshold: float) -> int:
    check = client.compare(deployed, log, threshold=threshold)
    print(f"L1 is about {check.l1:.3g}, and at least {check.lower}: {check.verdict}")
    if check.noise:
        print(f"  That is between two models, and retraining alone gives {check.noise.median:.3g}.")
    for cause in check.causes:
        print(f"  {cause.text}")
    if check.verdict == "within":
        # A learner takes neither the clocks and ids that the check left out, nor missing cells.
        rows = client.upload_dataset(log, drop=list(check.left_out), drop_missing=True)
        candidate.write_bytes(client.download_circuit(client.learn(rows, learner="jpt", name=candidate.name)))
        print(f"Wrote {candidate}")
    return STATUSES[check.verdict or "undecided"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("deployed", type=Path, help="the log that the model in use was learned from")
    parser.add_argument("log", type=Path, help="the table to learn from")
    parser.add_argument("candidate", type=Path, help="where the new circuit goes if it passes")
    parser.add_argument("--threshold", type=float, default=0.3, help="the largest L1 that passes, from 0 to 2")
    arguments = parser.parse_args()
    try:
        with Client() as client:
            return gate(client, arguments.deployed, arguments.log, arguments.candidate, arguments.threshold)
    except (PcdistError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
