"""Likelihoods of what SPFlow writes against its own. requirements/peers.txt says how to run these."""

import numpy as np
import pytest

import pcdist
from pcdist.formats.files import read_circuit

pytest.importorskip("spn")
from spn.algorithms.Inference import log_likelihood
from spn.io.Text import spn_to_str_equation, spn_to_str_ref_graph
from spn.structure.Base import Context, Product, Sum, assign_ids, rebuild_scopes_bottom_up
from spn.structure.leaves.histogram.Histograms import create_histogram_leaf
from spn.structure.leaves.parametric.Parametric import Bernoulli, Categorical, Gaussian
from spn.structure.StatisticalTypes import MetaType

NAMES = ["speed", "success", "grasp", "force", "tries"]


@pytest.mark.parametrize("write", [spn_to_str_equation, spn_to_str_ref_graph])
def test_every_leaf_in_both_dialects(write):
    generator = np.random.default_rng(0)
    columns = [generator.normal(size=300), *generator.integers([[2], [3]], size=(2, 300))]
    rows = np.column_stack([*columns, generator.random(300), generator.choice([0, 1, 4], 300)])
    types = [MetaType.REAL, MetaType.DISCRETE, MetaType.DISCRETE, MetaType.REAL, MetaType.DISCRETE]
    context = Context(meta_types=types, domains=[np.unique(column) for column in rows.T])
    shared = [create_histogram_leaf(rows[:, [at]], context, [at], alpha=0) for at in (3, 4)]
    products = [
        Product(
            [Gaussian(mean, 1.5, scope=0), Bernoulli(p, scope=1), Categorical([p, 0.1, 0.9 - p], scope=2), *shared]
        )
        for mean, p in ((-1.0, 0.2), (1e-5, 0.7))
    ]
    model = rebuild_scopes_bottom_up(assign_ids(Sum([0.3, 0.7], products)))
    circuit = read_circuit(write(model, NAMES).encode())
    kinds = {each.name: each.kind for each in circuit.variables}
    assert [kinds[name] for name in NAMES] == ["continuous", "integer", "integer", "continuous", "integer"]
    # The text has four decimals, so a row that close to a break may change its bin.
    rows = rows[np.abs(rows[:, [3]] - shared[0].breaks).min(axis=1) > 1e-4]
    ours = pcdist.log_likelihood(circuit, [dict(zip(NAMES, row, strict=True)) for row in rows.tolist()])
    assert ours == pytest.approx(log_likelihood(model, rows)[:, 0], abs=1e-3)
