"""A .psdd or .jpc that ends after a whole subcircuit, and what else these formats keep outside their records."""

import bz2
import gzip
import io
import lzma
import shutil
import tarfile

import numpy as np
import pytest

import pcdist
from pcdist.formats.files import read_circuit, write_circuit
from tests.circuit_files import JPC, LOG, PSDD, likelihood, read

LEFT = f"T 0 0 1 {LOG[2]}\nT 1 2 2 {LOG[3]}\nD 2 1 1 0 1 0\n"


def learned(names):
    bits = np.random.default_rng(0).random((200, len(names))).cumsum(axis=1).round() % 2
    return pcdist.fit(dict(zip(names, bits.astype(int).T, strict=True)), "chow_liu")


@pytest.mark.parametrize("names", [[f"x{n}" for n in range(12)], ['a "b"', "ä\n", "x1"], ["x2", "x5", "x9"]])
def test_a_psdd_keeps_its_names_and_no_start_of_it_loads(names):
    circuit = learned(names)
    lines = write_circuit(circuit, "psdd").splitlines(keepends=True)
    assert pcdist.l1(read_circuit(b"".join(lines)), circuit).upper < 1e-9
    for end in range(len(lines)):
        with pytest.raises(pcdist.InvalidFile):
            read_circuit(b"".join(lines[:end]))


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("psdd 12\n" + LEFT, "counts 12 nodes, but the file has 3"),
        ("jpc 4\nL 0 0 1\nL 1 0 2\nP 2 0 2 0 1\n", "counts 4 nodes"),
        ("psdd\n" + LEFT.replace("1 2 2", "1 2 3"), "not variable 2"),
        ("psdd\n" + LEFT.replace("2 1 1", "2 3 1"), "vtree node 3"),
        ('c variable 3 is "z"\npsdd 3\n' + LEFT, "'z', but no node"),
    ],
)
def test_signs_of_a_cut(text, sign):
    with pytest.raises(pcdist.InvalidCircuit, match=f"{sign}.*truncated"):
        read(text)


@pytest.mark.parametrize("header", ["psdd\n", "psdd 0\n", "psdd 3\n", "psdd 8\n", ""])
def test_headers_of_a_whole_file(header):
    assert likelihood(read(header + LEFT), x1=1, x2=1) == pytest.approx(0.06)


def test_other_comments_name_nothing():
    assert read('c variable 1 is "speed" in m/s\nc the basic variable 2 is "load"\n' + PSDD).id == read(PSDD).id


def test_a_name_comment_may_have_any_spacing_and_end_the_file():
    circuit = read(f'c\tvariable  1 is "speed"\npsdd 3\n{LEFT}c variable 2 is "load"')
    assert set(circuit.variable_index) == {"speed", "load"}


def test_a_jpc_header_without_a_count():
    assert read(JPC.replace("jpc 7", "jpc")).id == read(JPC).id


def test_the_two_numbers_of_a_true_node_are_false_then_true():
    assert likelihood(read(f"psdd 1\nT 0 0 1 {LOG[2]} {LOG[8]}"), x1=1) == pytest.approx(0.8)


def test_archives_and_pointers_are_named(tmp_path):
    (tmp_path / "a.psdd").write_text(PSDD)
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as archive:
        archive.add(tmp_path / "a.psdd", "c.psdd")
    shutil.make_archive(tmp_path / "all", "zip", tmp_path, "a.psdd")
    files = {
        "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:11\nsize 12\n",
        "zip archive": (tmp_path / "all.zip").read_bytes(),
        "tar archive": gzip.compress(tar.getvalue()),
        "bzip2": bz2.compress(PSDD.encode()),
        "xz": lzma.compress(PSDD.encode()),
    }
    for name, data in files.items():
        with pytest.raises(pcdist.InvalidFile, match=name):
            read_circuit(data)
