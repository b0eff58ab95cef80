"""The whole nightly step, against the service at PCDIST_URL: python examples/nightly.py arm tonight.csv"""

import sys

from pcdist.client import Client

model, log = sys.argv[1:]
with Client() as client:
    version = client.push(model, log, promote="deployed")

print(f"{model}@{version.version} is {'now' if version.promoted else 'not'} deployed")
for cause in version.check.causes if version.check else ():
    print(f"  {cause.text}")
sys.exit(0 if version.promoted else 1)
