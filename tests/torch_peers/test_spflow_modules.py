"""Modules that SPFlow 1 built and trained, against its own likelihoods. See requirements/torch-peers.txt."""

import numpy as np
import pytest

import pcdist

pytest.importorskip("spflow")
import torch
from spflow.learn import expectation_maximization, learn_spn
from spflow.meta import Scope
from spflow.modules.leaves import Bernoulli, Binomial, Categorical, CLTree, Gamma, Normal
from spflow.modules.ops import Cat, SplitByIndex, SplitMode
from spflow.modules.products import ElementwiseProduct, OuterProduct, Product
from spflow.modules.sos import SOCS
from spflow.modules.sums import ElementwiseSum, SignedSum, Sum
from spflow.zoo.conv import ConvPc
from spflow.zoo.einet import Einet
from spflow.zoo.hclt import learn_hclt_categorical
from spflow.zoo.rat import RatSPN


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002


def mixed_leaves(repetitions=1, channels=3):
    sizes = {"out_channels": channels, "num_repetitions": repetitions}
    return [
        Normal(Scope([5, 0, 3]), **sizes),
        Categorical(Scope([1, 6]), K=4, **sizes),
        Bernoulli(Scope([2]), **sizes),
        Binomial(Scope([4, 7]), total_count=torch.tensor([3.0, 7.0]).view(2, 1, 1), **sizes),
    ]


def mixed_rows():
    rows = torch.randn(100, 8)
    for column, count in {1: 4, 6: 4, 2: 2, 4: 4, 7: 8}.items():
        rows[:, column] = torch.randint(count, (100,))
    return rows


def check(model, rows, steps=10):
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    for _ in range(steps):
        optimiser.zero_grad()
        (-model.log_likelihood(rows)).mean().backward()
        optimiser.step()
    expected = model.log_likelihood(rows).detach().sum(dim=1).numpy().ravel()
    np.testing.assert_allclose(pcdist.log_likelihood(model, rows.numpy()), expected, rtol=1e-6, atol=1e-5)


@pytest.mark.parametrize("outer", [False, True])
@pytest.mark.parametrize("split", [SplitMode.consecutive(2), SplitMode.interleaved(2)])
def test_a_random_tensorised_network(outer, split):
    """SPFlow's check of an elementwise product's shapes lets only some numbers of channels pass."""
    check(
        RatSPN(mixed_leaves(2, channels=2), 2, 2, 2, depth=2, outer_product=outer, split_mode=split),
        mixed_rows(),
    )


@pytest.mark.parametrize("layer", ["einsum", "linsum"])
@pytest.mark.parametrize("structure", ["top-down", "bottom-up"])
def test_an_einsum_network(layer, structure):
    sizes = {"num_sums": 4, "num_leaves": 3, "depth": 2, "num_repetitions": 2}
    check(Einet(mixed_leaves(2), layer_type=layer, structure=structure, **sizes), mixed_rows())


def test_layers_put_together_by_hand():
    mixture = ElementwiseSum([Cat(mixed_leaves(), dim=1) for _ in range(2)], out_channels=2)
    halves = ElementwiseProduct(SplitByIndex(mixture, indices=[[0, 5, 2, 7], [6, 1, 4, 3]]))
    other = OuterProduct([Product(leaf) if leaf.out_shape.features > 1 else leaf for leaf in mixed_leaves()])
    check(Sum([Product(halves), other], out_channels=1), mixed_rows())


def test_a_learned_structure():
    rows = torch.randn(300, 4) + 4 * torch.randint(2, (300, 1))
    check(learn_spn(rows, leaf_modules=Normal(Scope([0, 1, 2, 3]), out_channels=2), min_instances_slice=100), rows)


def test_a_hidden_chow_liu_tree_after_expectation_maximisation():
    rows = ((torch.randint(3, (200, 1)) + torch.randint(2, (200, 5))) % 3).float()
    model = learn_hclt_categorical(rows, num_hidden_cats=3, num_cats=3, init="random")
    expectation_maximization(model, rows, max_steps=3)
    check(model, rows, steps=0)


def test_chow_liu_leaves():
    rows = ((torch.randint(3, (200, 1)) + torch.randint(2, (200, 4))) % 3).float()
    leaf = CLTree(Scope([2, 0, 3, 1]), out_channels=2, K=3)
    leaf.maximum_likelihood_estimation(rows)
    check(Sum(Product(leaf), out_channels=1), rows, steps=0)


@pytest.mark.parametrize("side", [4, 6])
@pytest.mark.parametrize("shared", [False, True])
def test_a_convolutional_circuit(side, shared):
    leaf = Normal(Scope(list(range(side * side))), out_channels=2)
    check(ConvPc(leaf, side, side, channels=3, depth=2, use_sum_conv=shared), torch.randn(30, side * side))


def test_a_leaf_alone_is_the_product_of_its_features():
    check(Normal(Scope([1, 0])), torch.randn(20, 2))


def test_a_subclass_is_read_only_if_it_keeps_the_likelihood():
    class Named(Normal):
        pass

    class Tempered(Normal):
        def log_likelihood(self, data, cache=None):
            return 0.5 * super().log_likelihood(data, cache=cache)

    check(Named(Scope([0])), torch.randn(20, 1))
    with pytest.raises(pcdist.Unsupported, match="Tempered"):
        pcdist.properties(Tempered(Scope([0])))


def test_refusals_name_their_cause():
    signed = SignedSum(Normal(Scope([0]), out_channels=2), weights=torch.tensor([1.0, -0.5]).view(1, 2, 1, 1))
    conditional = Normal(Scope([0], [1]), parameter_fn=lambda given: {"loc": given, "scale": given.exp()})
    for model, cause in [
        (SOCS([signed]), "SOCS is a squared"),
        (Gamma(Scope([0])), "Gamma"),
        (conditional, "conditional"),
        (Normal(Scope([0]), out_channels=2), "2 outputs"),
    ]:
        with pytest.raises(pcdist.Unsupported, match=cause):
            pcdist.properties(model)
