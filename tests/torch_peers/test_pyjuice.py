"""PyJuice evaluates only on a GPU, so its nodes are evaluated plainly here. See requirements/torch-peers.txt."""

from contextlib import nullcontext

import numpy as np
import pytest

import pcdist
from pcdist.bridge.coerce import as_circuit

pytest.importorskip("pyjuice")
import pyjuice as juice
import torch
from pyjuice.nodes import distributions


@pytest.fixture(autouse=True)
def seeded_and_without_a_gpu(monkeypatch):
    """Compiling selects a GPU, although it needs none."""
    torch.manual_seed(0)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.Tensor, "cuda", lambda tensor: tensor)


def compiled(root):
    return juice.compile(root, verbose=False, disable_gpu_compilation=True)


def leaf_values(nodes, column):
    parameters, dist = nodes.get_source_ns().get_params().double(), nodes.dist
    if isinstance(dist, distributions.Categorical):
        return parameters.view(nodes.num_nodes, -1)[:, column.long()]
    if isinstance(dist, distributions.Bernoulli):
        return torch.where(column > 0, parameters[:, None], 1 - parameters[:, None])
    if isinstance(dist, distributions.Literal):
        return (column == dist.lit).double().expand(nodes.num_nodes, -1)
    if isinstance(dist, distributions.Indicator):
        return (column == parameters[:, None]).double()
    return torch.distributions.Normal(parameters[0::2, None], parameters[1::2, None]).log_prob(column).exp()


def plain_log_likelihood(root, rows):
    values = {}
    for nodes in root:
        if nodes.is_input():
            values[nodes] = leaf_values(nodes, rows[:, nodes.scope.to_list()[0]].double())
        elif nodes.is_sum():
            matrix = nodes.get_source_ns().get_params(as_matrix=True).double()
            values[nodes] = matrix @ torch.cat([values[child] for child in nodes.chs])
        else:
            edges, size = nodes.edge_ids, nodes.block_size
            if nodes.is_block_sparse():
                edges = edges.repeat_interleave(size, 0) * size + (torch.arange(nodes.num_nodes) % size)[:, None]
            values[nodes] = torch.stack([values[each][edges[:, at]] for at, each in enumerate(nodes.chs)]).prod(0)
    return values[root][0].log().numpy()


def check(root, rows):
    model = compiled(root)
    found = pcdist.log_likelihood(model, rows.numpy())
    np.testing.assert_allclose(found, plain_log_likelihood(root, rows), atol=1e-5)
    assert not as_circuit(model).warnings
    return model


def test_a_hidden_chow_liu_tree():
    rows = (torch.randint(5, (200, 1)) + torch.randint(2, (200, 6))) % 5
    check(
        juice.structures.HCLT(rows.float(), num_latents=8, block_size=4, input_node_params={"num_cats": 5}), rows
    )


def test_a_hidden_markov_model_with_tied_parameters():
    check(
        juice.structures.HMM(seq_length=5, num_latents=4, num_emits=3, homogeneous=True), torch.randint(3, (50, 5))
    )


def test_a_random_tensorised_network():
    root = juice.structures.RAT_SPN(
        6, num_latents=4, depth=2, num_repetitions=2, input_node_params={"num_cats": 3}
    )
    check(root, torch.randint(3, (50, 6)))


def test_every_leaf_under_sparse_edges():
    sizes = {"num_node_blocks": 2, "block_size": 2}
    speed = juice.inputs(1, dist=distributions.Gaussian(mu=0.0, sigma=1.0), **sizes)
    success = juice.inputs(0, dist=distributions.Bernoulli(), **sizes)
    state = juice.inputs(2, dist=distributions.Indicator(num_states=4), **sizes)
    state.set_params(torch.tensor([2.0, 0, 3, 1]))
    flag = juice.inputs(3, dist=distributions.Literal(lit=1), **sizes)
    leaves = speed, success, state, flag
    by_block = juice.multiply(*leaves, edge_ids=torch.tensor([[0, 1, 0, 0], [1, 1, 1, 0], [1, 0, 0, 1]]))
    by_node = juice.multiply(*leaves, edge_ids=torch.randint(4, (4, 4)), sparse_edges=True)
    edges = torch.tensor([[1, 0, 1, 0, 0], [4, 0, 1, 3, 2]])
    middle = juice.summate(by_block, by_node, edge_ids=edges, **sizes)
    root = juice.summate(juice.multiply(middle), num_node_blocks=1, block_size=1)
    check(
        root, torch.stack([torch.randint(2, (50,)), torch.randn(50), torch.randint(4, (50,)), torch.ones(50)], 1)
    )


def small():
    leaves = [juice.inputs(at, num_node_blocks=2, dist=distributions.Categorical(num_cats=2)) for at in range(2)]
    return juice.summate(juice.multiply(*leaves), num_node_blocks=1)


def test_what_training_changed_in_the_compiled_circuit_is_read():
    root = small()
    model = compiled(root)
    model.input_layer_group[0].params.data[:] = torch.tensor([0.9, 0.1]).repeat(4)
    assert "update_parameters" in as_circuit(root).warnings[0]
    assert pcdist.probability(model, {"x1": 0, "x2": 1}) == pytest.approx(0.09)


def test_a_saved_circuit_is_refused_and_its_two_lines_convert_it(tmp_path):
    model = compiled(small())
    juice.save(str(tmp_path / "model.jpc"), model)
    with pytest.raises(pcdist.InvalidFile, match=r"pyjuice\.load"):
        pcdist.load(tmp_path / "model.jpc")
    pcdist.save(juice.load(str(tmp_path / "model.jpc")), tmp_path / "model.json")
    distance = pcdist.l1(tmp_path / "model.json", model)
    assert distance.upper < 1e-6
    assert not distance.warnings


def test_refusals_name_their_cause():
    with pytest.raises(pcdist.InvalidInput, match="no parameters yet"):
        as_circuit(small())
    leaf = juice.inputs(0, num_node_blocks=1, dist=distributions.DiscreteLogistic([-1, 1], num_cats=4))
    with pytest.raises(pcdist.Unsupported, match="DiscreteLogistic"):
        as_circuit(leaf)
