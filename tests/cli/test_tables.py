"""Tables at the command line."""

from tests.cli.test_commands import answer, run

ENGLISH = "x,colour\n" + "5.095,grün\n2.153,rot\n" * 10


def test_a_folder_with_options_of_its_own(tmp_path):
    p, q = tmp_path / "p.csv", tmp_path / "q"
    p.write_text(ENGLISH + ENGLISH.partition("\n")[2], "utf-8")
    q.mkdir()
    for name in ("a.csv", "b.csv"):
        (q / name).write_text(ENGLISH.replace(",", ";").replace(".", ","), "cp1252")
    for command in ("compare", "drift"):
        assert "--q-encoding" in run(command, p, q, status=2).stderr
    flags = ["--q-encoding", "CP1252", "--q-decimal", ",", "--q-separator", ";", "--p-kind", "x=continuous"]
    assert answer("compare", p, q, "--learner", "jpt", *flags)["l1"] == 0


def test_inspect_counts_missing_cells(tmp_path):
    (tmp_path / "log.csv").write_text("n,dead\n1,\nNA,\n3,\n")
    n, dead = answer("inspect", tmp_path)["columns"]
    assert (n["min"], n["max"], n["missing"], dead["missing"]) == (1, 3, 1, 3)
    assert "1 to 3 (1 missing or infinite)" in run("inspect", tmp_path / "log.csv").stdout
