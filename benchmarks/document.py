"""Lays out docs/benchmarks.md."""

from collections import defaultdict
from collections.abc import Mapping

from benchmarks.page import Figures, Part, Target, paragraph, table

COMMANDS = """```sh
make benchmarks                  # all sections but Strudel, in about an hour
make benchmarks ARGS=psdd        # one section; ARGS=--all adds Strudel
make benchmarks ARGS=--targets   # prints every target, from the stored figures
```"""

METHOD = [
    """Times are wall time with compiled kernels, and medians where a run is short. They are those of the first
    comparison of freshly loaded circuits, unless they say "repeated". A peak is the resident size of a whole
    process. Every timed distance is checked, and a wrong one fails the run.""",
    """The reference files are not in this repository, since many have no licence. Sections that need them read
    a folder `shared` beside it, and are skipped without it.""",
]
TARGET_HEADINGS = ["what", "target", "measured", "verdict"]


def document(parts: Mapping[str, tuple[str, Part]], runs: Figures) -> str:
    """`parts` has each section's title and content, by its name."""
    targets = all_targets(parts)
    missed = [each[:3] for each in targets if each.verdict != "met"]
    blocks = [
        "# Benchmarks",
        "These commands measure the figures and write this page. `benchmarks/results` has every single case.",
        COMMANDS,
        *map(paragraph, METHOD),
        _circumstances({name: runs[name] for name in parts if name in runs}),
    ]
    for title, part in parts.values():
        blocks += [f"## {title}", *part.blocks]
    blocks += ["## Targets missed", f"Of {len(targets)} targets, these {len(missed)} are missed."]
    return "\n\n".join([*blocks, table(TARGET_HEADINGS[:3], missed)]) + "\n"


def all_targets(parts: Mapping[str, tuple[str, Part]]) -> list[Target]:
    return [each for _, part in parts.values() for each in part.targets]


def _circumstances(runs: Figures) -> str:
    """The usual hardware is named once, and any other with its sections."""
    sections = defaultdict(list)
    for name, run in runs.items():
        sections[run["hardware"]].append(name)
    if not sections:
        return "Nothing was measured."
    usual, *others = sorted(sections, key=lambda hardware: -len(sections[hardware]))
    rest = "".join(f" `{'`, `'.join(sections[each])}` ran on {each}." for each in others)
    dates = sorted(run["date"] for run in runs.values())
    return paragraph(
        f"""The figures are from {dates[0]} to {dates[-1]}, on {usual}.{rest} `benchmarks/results/runs.json`
        has each section's date and versions."""
    )
