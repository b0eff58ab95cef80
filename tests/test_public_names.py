from tests.public_names import current, promised


def test_every_promised_name_is_still_there():
    """To promise new ones, run `python -m tests.public_names`."""
    names = promised()
    assert {("pcdist.l1()", "tolerance"), ("/v1/l1/exact POST reply.result", "total_variation")} <= names
    assert sorted(names - current()) == []
