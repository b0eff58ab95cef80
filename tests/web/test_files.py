def test_the_pages_files_need_no_key_and_allow_only_their_own_scripts(make_api):
    http = make_api(api_keys="secret")
    page = http.get("/")
    policy = dict(rule.split(" ", 1) for rule in page.headers["content-security-policy"].split("; "))
    assert page.headers["content-type"] == "text/html; charset=utf-8"
    assert (policy["default-src"], policy["script-src"], policy["connect-src"]) == ("'none'", "'self'", "'self'")

    tag = http.head("/assets/plotly.min.js").headers["etag"]
    assert http.get("/assets/plotly.min.js", headers={"If-None-Match": tag}).status_code == 304
    for name in ("page", "missing.js", "..%2Freport.py", "examples/__init__.py"):
        assert http.get(f"/assets/{name}").status_code == 404
