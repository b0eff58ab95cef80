"""Circuits that cirkit built and trained, against its own likelihoods. See requirements/torch-peers.txt."""

import numpy as np
import pytest

import pcdist

pytest.importorskip("cirkit")
import cirkit.symbolic.functional as operations
import torch
from cirkit.pipeline import PipelineContext
from cirkit.templates import data_modalities, pgms
from cirkit.templates.utils import Parameterization

SOFTMAX = Parameterization(activation="softmax", initialization="normal")
UNNORMALISED = Parameterization(activation="softplus", initialization="normal")
SIGNED = Parameterization(activation="none", initialization="normal")
LEAVES = [
    {"name": "categorical", "args": {"num_categories": 4}},
    {"name": "gaussian", "args": {}},
    {"name": "binomial", "args": {"total_count": 6}},
    {"name": "categorical", "args": {"num_categories": 2}},
    {"name": "gaussian", "args": {}},
]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def rows():
    generator = np.random.default_rng(0)
    grasp, speed = generator.integers(4, size=200), generator.normal(size=200)
    tries = generator.binomial(6, 0.2 + 0.15 * grasp)
    return torch.tensor(
        np.column_stack([grasp, speed, tries, speed > 0, speed + generator.normal(size=200)])
    ).float()


def tabular(layer="cp", weights=SOFTMAX, graph="random-binary-tree", **more):
    return data_modalities.tabular_data(
        graph,
        num_features=5,
        input_layers=LEAVES,
        num_input_units=3,
        sum_product_layer=layer,
        num_sum_units=3,
        sum_weight_param=weights,
        **more,
    )


def image(graph="quad-graph", leaves="categorical", layer="cp", weights=SOFTMAX, **more):
    sizes = {"num_input_units": 2, "num_sum_units": 2}
    return data_modalities.image_data(
        (1, 3, 3), graph, input_layer=leaves, sum_product_layer=layer, sum_weight_param=weights, **sizes, **more
    )


def compiled(symbolic, semiring="lse-sum", fold=True, optimize=True):
    return PipelineContext(backend="torch", semiring=semiring, fold=fold, optimize=optimize).compile(symbolic)


def check_trained(symbolic, rows, fold=True, optimize=True):
    context = PipelineContext(backend="torch", semiring="lse-sum", fold=fold, optimize=optimize)
    model, mass = context.compile(symbolic), context.compile(operations.integrate(symbolic))
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(10):
        optimiser.zero_grad()
        (mass() - model(rows)).mean().backward()
        optimiser.step()
    expected = (model(rows) - mass()).detach().numpy().ravel()
    np.testing.assert_allclose(pcdist.log_likelihood(model, rows.numpy()), expected, rtol=1e-6, atol=1e-5)
    return model


def check_normalised(model, rows):
    """cirkit cannot integrate a binomial leaf."""
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(10):
        optimiser.zero_grad()
        (-model(rows)).mean().backward()
        optimiser.step()
    found = pcdist.log_likelihood(model, rows.numpy())
    torch.set_default_dtype(torch.float64)
    try:
        expected = model.double()(rows.double()).detach().numpy().ravel()
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("layer", ["cp", "cp-t", "tucker"])
@pytest.mark.parametrize(("fold", "optimize"), [(False, False), (True, False), (False, True), (True, True)])
def test_every_leaf_and_layer_however_it_is_compiled(rows, layer, fold, optimize):
    check_normalised(compiled(tabular(layer), fold=fold, optimize=optimize), rows)


@pytest.mark.parametrize("graph", ["quad-graph", "quad-tree-4", "poon-domingos"])
@pytest.mark.parametrize("leaves", ["categorical", "gaussian"])
def test_unnormalised_weights_are_scaled_to_mass_one(graph, leaves):
    rows = torch.randint(256, (50, 9)) if leaves == "categorical" else torch.randn(50, 9)
    model = check_trained(image(graph, leaves, weights=UNNORMALISED), rows)
    assert "scaled to 1" in pcdist.l1(model, model).warnings[0]


def test_unnormalised_embeddings_in_a_kronecker_product_of_four():
    symbolic = image("quad-tree-4", "embedding", "tucker", UNNORMALISED, input_params={"weight": UNNORMALISED})
    check_trained(symbolic, torch.randint(256, (50, 9)))


def test_a_hidden_markov_model_keeps_its_order_of_variables():
    symbolic = pgms.hmm([2, 0, 3, 1], num_latent_states=3, input_layer_kwargs={"num_categories": 5})
    check_trained(symbolic, torch.randint(5, (50, 4)))


@pytest.mark.parametrize("leaves", ["categorical", "gaussian"])
def test_the_product_of_two_monotonic_circuits(leaves):
    rows = torch.randint(256, (50, 9)) if leaves == "categorical" else torch.randn(50, 9)
    check_trained(operations.multiply(image("quad-tree-2", leaves), image("quad-tree-2", leaves)), rows)


def test_the_distance_is_that_of_enumeration():
    p, q = (pgms.hmm(range(3), num_latent_states=2, input_layer_kwargs={"num_categories": 3}) for _ in "pq")
    p, q = compiled(p), compiled(q, "sum-product")
    grid = torch.cartesian_prod(*[torch.arange(3)] * 3)
    distance = pcdist.l1(p, q)
    assert distance.l1 == pytest.approx((p(grid).exp() - q(grid)).abs().sum().item(), abs=1e-5)
    assert not distance.warnings


@pytest.mark.parametrize("semiring", ["complex-lse-sum", "sum-product"])
def test_a_squared_circuit_is_refused(semiring):
    signed = image("quad-tree-2", weights=SIGNED)
    with pytest.raises(pcdist.Unsupported, match="squared"):
        pcdist.properties(compiled(operations.multiply(signed, signed), semiring))


def test_what_is_not_one_distribution_is_refused():
    with pytest.raises(pcdist.Unsupported, match="3 outputs"):
        pcdist.properties(compiled(tabular(num_classes=3)))
    with pytest.raises(pcdist.InvalidInput, match="not compiled"):
        pcdist.properties(tabular())
    with pytest.raises(pcdist.Unsupported, match="TorchConstantValueLayer"):
        pcdist.properties(compiled(operations.integrate(image())))


def test_a_saved_model_is_refused_with_the_lines_that_convert_it(tmp_path):
    torch.save(compiled(tabular()).state_dict(), tmp_path / "model.pt")
    with pytest.raises(pcdist.InvalidFile, match=r"cirkit.*pcdist\.save"):
        pcdist.compare(tmp_path / "model.pt", tmp_path / "model.pt")
