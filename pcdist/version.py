"""The release. Checkpoints and cached results are tied to it, and an editable install's metadata may be older."""

VERSION = "0.3.0"
