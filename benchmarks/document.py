"""Lays out docs/benchmarks.md."""

from collections import defaultdict
from collections.abc import Mapping

from benchmarks.page import Figures, Part, paragraph, table

COMMANDS = """```sh
make benchmarks                    # all sections but Strudel, in about half an hour
make benchmarks ARGS=psdd          # one section; the others keep their figures from benchmarks/results
make benchmarks ARGS=--all         # with Strudel, which is long
make benchmarks ARGS=--quick       # tries the code on less work, prints the page and stores nothing
```"""

METHOD = [
    """Times are wall time on all cores, and medians where a run is short enough to repeat. A ratio sets two
    times from one run side by side.""",
    """The kernels are compiled and the files are loaded before the clock starts. **First** is the first
    comparison of freshly loaded circuits, which also compacts them, decides determinism and builds indexes.
    **Repeated** is the next comparison of the same objects. No result is cached.""",
    """**Peak** is the largest resident size of a process that does only that work, with Python, numba and the
    reading of its files.""",
    """The reference files are not in this repository, since many have no licence. They are read from a folder
    `shared` beside it, and sections that need them are skipped without it. `pm6/` and `pm26/` hold pairs of trees
    saved by those releases of probabilistic-model: `iris` has 145 and 73 nodes, and `thesis_robot` about 520 and
    55. `large/arm` is two trees of 21,000 nodes over 11 variables, and `large/breast_cancer_fine` two products of
    30 histograms.""",
    """Every timed distance is checked, against the reference values in `shared/expected.json` unless its section
    says otherwise, and a wrong one fails the run.""",
    """Each release of probabilistic-model is installed under `.tools` from a pinned list in `requirements`.
    Release 6.1.1 needs Python 3.11 or 3.12.""",
]


def document(parts: Mapping[str, tuple[str, Part]], runs: Figures) -> str:
    """`parts` has each section's title and content, by its name."""
    targets = [each for _, part in parts.values() for each in part.targets]
    blocks = [
        "# Benchmarks",
        "`python -m benchmarks` measures these figures and writes this page. Do not edit it by hand.",
        COMMANDS,
        "## Targets",
        table(["what", "target", "measured", "verdict"], targets),
        "## Method",
        "\n".join("- " + paragraph(point).replace("\n", "\n  ") for point in METHOD),
        _circumstances({name: runs[name] for name in parts if name in runs}),
    ]
    for title, part in parts.values():
        blocks += [f"## {title}", *part.blocks]
    return "\n\n".join(blocks) + "\n"


def _circumstances(runs: Figures) -> str:
    sections = defaultdict(list)
    for name, run in runs.items():
        sections[run["date"], run["hardware"], run["versions"]].append(f"`{name}`")
    rows = [[", ".join(names), *run] for run, names in sections.items()]
    return table(["sections", "date", "hardware", "versions"], rows)
