import pytest


@pytest.fixture
def http(make_api):
    return make_api(api_keys="secret")


def test_the_page_needs_no_key_and_allows_only_its_own_scripts(http):
    response = http.get("/")
    policy = dict(rule.split(" ", 1) for rule in response.headers["content-security-policy"].split("; "))
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert (policy["default-src"], policy["script-src"], policy["connect-src"]) == ("'none'", "'self'", "'self'")


def test_only_the_pages_files_are_served_and_not_twice(http):
    tag = http.head("/assets/plotly.min.js").headers["etag"]
    assert http.get("/assets/plotly.min.js", headers={"If-None-Match": tag}).status_code == 304
    for name in ("page", "missing.js", "..%2Freport.py", "examples/__init__.py"):
        assert http.get(f"/assets/{name}").status_code == 404
