import pytest

import pcdist


def test_the_circuits_are_at_their_known_distance():
    before, after = (pcdist.load(pcdist.examples.path(f"robot_{when}.json")) for when in ("before", "after"))
    assert pcdist.l1(before, after).l1 == pytest.approx(1.0369561607966473, abs=1e-9)


def test_the_tables_have_the_same_columns():
    before, after = (pcdist.load_table(pcdist.examples.path(f"robot_{when}.csv")) for when in ("before", "after"))
    assert before.rows == after.rows == 1000
    assert before.variables == after.variables


@pytest.mark.parametrize("name", ["robot", "__init__.py", "../errors.py"])
def test_another_name_lists_the_examples(name):
    with pytest.raises(pcdist.InvalidInput, match=r"robot_before\.json"):
        pcdist.examples.path(name)
