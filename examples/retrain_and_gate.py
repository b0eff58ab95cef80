"""A pipeline step: retrain a model on a new log, and deploy it only if it stays close to the deployed one.

    python examples/retrain_and_gate.py deployed.json new_log.csv candidate.json --threshold 0.9

It needs a running `pcdist serve`, at PCDIST_URL or else on this machine. The candidate is written only if its L1
distance is proven to be within the threshold. The exit status is that of `pcdist compare`.
"""

import argparse
import sys
from pathlib import Path

from pcdist import PcdistError
from pcdist.client import Client

STATUSES = {"within": 0, "exceeds": 1, "undecided": 3}


def gate(client: Client, deployed: Path, log: Path, candidate: Path, threshold: float) -> int:
    current = client.upload_circuit(deployed)
    retrained = client.learn(log, learner="jpt", name=candidate.name)
    distance = client.l1(current, retrained, threshold=threshold, time_limit=60)
    print(f"L1 is between {distance.lower} and {distance.upper}: {distance.verdict}")
    if distance.verdict == "within":
        candidate.write_bytes(client.download_circuit(retrained))
        print(f"Wrote {candidate}")
    else:
        for region in client.explain(current, retrained, regions=3).regions:
            print(f"  {region.text}")
    return STATUSES[distance.verdict or "undecided"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("deployed", type=Path, help="the circuit that is in use")
    parser.add_argument("log", type=Path, help="the table to learn from")
    parser.add_argument("candidate", type=Path, help="where the new circuit goes if it passes")
    parser.add_argument("--threshold", type=float, required=True, help="the largest L1 that passes, from 0 to 2")
    arguments = parser.parse_args()
    try:
        with Client() as client:
            return gate(client, arguments.deployed, arguments.log, arguments.candidate, arguments.threshold)
    except (PcdistError, OSError) as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
