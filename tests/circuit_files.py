"""Small files of every format, written out by hand from the formats' descriptions."""

import json
import math
from pathlib import Path

import numpy as np

from pcdist.circuit.evaluation import evaluate
from pcdist.formats.files import read_circuit

NATIVE = (Path(__file__).parent / "fixtures" / "version_1.json").read_text()
LOG = {share: repr(math.log(share / 10)) for share in range(1, 10)}

# All three are P(x1 = 1) = 0.3, P(x2 = 1 | x1 = 1) = 0.8 and P(x2 = 1 | x1 = 0) = 0.
PSDD = f"c a comment\npsdd 7\nL 7 0 1\nL 1 0 -1\nT 2 1 2 {LOG[8]}\nL 3 1 -2\nD 4 2 2 7 2 {LOG[3]} 1 3 {LOG[7]}"
JPC = (
    f"jpc 7\nL 0 0 1\nI 1 0 1 0\nC 2 0 2 {LOG[2]} {LOG[8]}\nB 3 0 2 1 -Inf\nP 4 0 2 0 2\nP 5 0 2 1 3\n"
    f"S 6 0 2 4 {LOG[3]} 5 {LOG[7]}\n"
)
SPN = f"(2 2)\nv 0 1\nv 0 0\nv 1 1\nv 1 0\n+ 2 {LOG[8]} 3 {LOG[2]}\n* 0 4\n* 1 3\n+ 5 {LOG[3]} 6 {LOG[7]}\nEOF\n"
BIF = """network wet {
}
variable x1 {
  type discrete [ 2 ] { yes, no };
}
variable x2 {
  type discrete [ 3 ] { <5, 5-12, 12+ };
}
probability ( x1 ) {
  table 0.3, 0.7;
}
probability ( x2 | x1 ) {
  (yes) 0.8, 0.15, 0.05;
  (no) 0.0, 0.5, 0.5;
}
"""
LEAVES = (
    "Gaussian(V0|mean=1.0;stdev=2.0)",
    "Bernoulli(V1|p=0.25)",
    "Histogram(V0|[0. ,0.5,2. ];[0.5,0.5];[0.25,1.25])",
    "Categorical(V1|p=[0.1, 0.2, 0.7])",
)
FORMULA = "(0.4*(({} * {})) + 0.6*(({} * {})))".format(*LEAVES)
NAMED_NODES = """SumNode_0 SumNode(0.4*ProductNode_1, 0.6*ProductNode_2){{
\tProductNode_1 ProductNode(GaussianNode_3, BernoulliNode_4){{
\t\tGaussianNode_3 {}
\t\tBernoulliNode_4 {}
\t\t}}
\tProductNode_2 ProductNode(HistogramNode_5, CategoricalNode_6){{
\t\tHistogramNode_5 {}
\t\tCategoricalNode_6 {}
\t\t}}
\t}}
""".format(*LEAVES)
RELEASES = ("6.1.1", "6.1.5", "6.3", "7.0", "7.1", "26.7")


def read(content, **options):
    return read_circuit((content if isinstance(content, str) else json.dumps(content)).encode(), **options)


def likelihood(circuit, **values):
    """The weight at a point. Variables that are left out are marginalised."""
    row = [
        math.nan if each.name not in values else each.label_index.get(values[each.name], values[each.name])
        for each in circuit.variables
    ]
    return math.exp(evaluate(circuit, np.array([row], float))[1][0])


def pm_document(release="26.7", labels=("top", "left"), hash_of=hash):
    """0.25 × (the first label, x on [0, 1)) + 0.75 × (0.4 the first and 0.6 the second label, x on [1, 3))."""
    tag = "__json_type__" if release == "26.7" else "type"
    domain = {"simple_sets": [{"value": label, "content": list(labels)} for label in labels]}
    keys = [0, 1] if release in ("6.1.1", "7.0", "7.1") else [hash_of(label) for label in labels[:2]]
    if release == "6.1.1":
        domain = {"simple_set_class": {"content": {"EMPTY_SET": -1, labels[1]: 1, labels[0]: 0}}}

    def leaf(kind, variable, **parameters):
        return {tag: "a.Leaf", "distribution": {tag: f"a.{kind}Distribution", "variable": variable, **parameters}}

    def symbolic(*shares):
        used = keys[: len(shares)]
        stored = {"keys": used, "values": shares} if release == "26.7" else list(zip(used, shares, strict=True))
        return leaf("Symbolic", {tag: "a.Symbolic", "name": "s", "domain": domain}, probabilities=stored)

    def uniform(lower, upper):
        interval = {"lower": lower, "upper": upper, "left": "CLOSED", "right": "OPEN"}
        return leaf("Uniform", {tag: "a.Continuous", "name": "x"}, interval=interval)

    inner = [{tag: "a.SumUnit"}, {tag: "a.ProductUnit"}, {tag: "a.ProductUnit"}]
    nodes = dict(enumerate([*inner, symbolic(1.0), uniform(0, 1), symbolic(0.4, 0.6), uniform(1, 3)]))
    plain, logs = [[1, 3], [1, 4], [2, 5], [2, 6]], [[0, 1, math.log(0.25)], [0, 2, math.log(0.75)]]
    if release in ("7.1", "26.7"):
        graph = {"index_to_node_map": nodes, "edges": logs + [[*edge, None] for edge in plain]}
    elif release.startswith("6.1"):
        graph = {
            "hash_to_node_map": nodes,
            "unweighted_edges": plain,
            "weighted_edges": [[0, 1, 0.25], [0, 2, 0.75]],
        }
    else:
        twice = [[0, 1], [0, 2]] if release == "6.3" else []
        graph = {"hash_to_node_map": nodes, "unweighted_edges": twice + plain, "log_weighted_edges": logs}
    return json.loads(json.dumps({tag: "probabilistic_model.ProbabilisticCircuit", **graph}))


def nested_document():
    """The same distribution in the layout of release 4, times k = 2 or 5 and a Gaussian y of deviation 2."""

    def leaf(kind, variable, name, domain, **parameters):
        variable = {"name": name, "type": f"random_events.variables.{variable}", "domain": domain}
        return {"type": f"probabilistic_model.a.{kind}Distribution", "variable": variable, **parameters}

    def product(weights, lower, upper):
        line = [[False, -math.inf, math.inf, False]]
        leaves = [
            leaf("Symbolic", "Symbolic", "s", ["top", "left"], weights=weights),
            leaf("Uniform", "Continuous", "x", line, interval=[[True, lower, upper, False]]),
            leaf("Integer", "Integer", "k", [2, 5], weights=[0.3, 0.7]),
            leaf("Gaussian", "Continuous", "y", line, mean=1.0, variance=4.0),
        ]
        return {"type": "probabilistic_model.a.DecomposableProductUnit", "subcircuits": leaves}

    terms = [[0.25, product([1.0, 0.0], 0, 1)], [0.75, product([0.4, 0.6], 1, 3)]]
    return {"type": "probabilistic_model.learning.jpt.jpt.JPT", "weighted_subcircuits": terms}


def multivariate_document():
    """A Gaussian over z, y and x, with the rows (4), (1, 2) and (0, -1, 3) of its covariance, four times."""

    def array(*numbers):
        return {"__json_type__": "numpy.ndarray", "type": "float64", "data": list(numbers)}

    normal = {
        "__json_type__": "probabilistic_model.a.MultivariateGaussianDistribution",
        "variables": [{"__json_type__": "a.Continuous", "name": name} for name in "zyx"],
        "mean": array(1.0, 2.0, 3.0),
        "covariance": {"__json_type__": "a.Covariance", "lower_triangle": array(4.0, 1.0, 2.0, 0.0, -1.0, 3.0)},
    }
    leaf = {"__json_type__": "a.MultivariateLeaf", "distribution": normal}
    nodes = {"0": {"__json_type__": "a.SumUnit"}, **dict.fromkeys("1234", leaf)}
    return {"index_to_node_map": nodes, "edges": [[0, child, math.log(0.25)] for child in (1, 2, 3, 4)]}


def pyjpt_document(mean=0.0, scale=1.0, point=0.2):
    """One leaf, in which x has mass 0.25 at `point` and 0.75 spread from there to 1.7."""
    first, last = ((end - mean) / scale for end in (point, 1.7))
    slope = 0.75 / (last - first)
    cdf = {
        "intervals": [
            {"lower": lower, "upper": upper}
            for lower, upper in [(-math.inf, first), (first, last), (last, math.inf)]
        ],
        "functions": [
            {"type": "constant", "value": 0},
            {"type": "linear", "slope": slope, "intercept": 0.25 - slope * first},
            {"type": "constant", "value": 1},
        ],
    }
    variables = [
        {"name": "x", "type": "numeric", "domain": {"scaler": {"mean_": [mean], "scale_": [scale]}}},
        {"name": "k", "type": "integer", "domain": {}},
        {"name": "s", "type": "symbolic", "domain": {"labels": ["top", "left"]}},
    ]
    distributions = {"x": {"quantile": {"cdf": cdf}}, "k": {"params": {"-1": 1.0}}, "s": {"params": [0.9, 0.1]}}
    return {"variables": variables, "leaves": [{"idx": 0, "prior": 1.0, "distributions": distributions}]}


def samples():
    """A name and the text of each format and dialect."""
    texts = {"native": NATIVE, "psdd": PSDD, "jpc": JPC, "spn": SPN, "pyjpt": json.dumps(pyjpt_document(1.0, 2.0))}
    texts |= {"bif": BIF, "formula": FORMULA, "named nodes": NAMED_NODES}
    texts |= {"nested": json.dumps(nested_document()), "multivariate": json.dumps(multivariate_document())}
    return texts | {
        release: json.dumps(pm_document(release, hash_of=lambda label: len(label) << 55)) for release in RELEASES
    }
