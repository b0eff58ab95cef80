from urllib.parse import quote

import pytest

from tests.service.calls import WAIT, endless_request, start
from tests.service.job_calls import finished, robot_log
from tests.web.tab import KEY, READ_KEY, card, go, open_job, press, text_with
from tests.web.test_models import push_box

pytestmark = pytest.mark.slow


def visible_buttons(page):
    return page.locator("main button:visible:not(.night)").all_text_contents()


def test_a_link_brings_a_key_that_may_only_look_and_the_page_offers_nothing_else(tab, site):
    for at in (0, 0.9):
        push_box(site, "seen", at)
    logs = {side: robot_log(ord(side)) for side in "pq"}
    compared = finished(site.http.post("/v1/compare", files=logs, headers=WAIT))
    running = start(site.http, endless_request(site.http))

    page = tab.open(f"{site.url}/#key={quote(READ_KEY, safe='')}")
    page.get_by_text("Your key may only look").wait_for()
    assert page.url == f"{site.url}/#/"
    assert visible_buttons(page) == []
    go(page, "Jobs")
    page.locator(f"[href$='{running}']").wait_for()
    assert "Cancel" not in visible_buttons(page)
    site.http.post(f"/v1/jobs/{running}/cancel")
    open_job(page, compared["id"])
    card(page, "Answer").wait_for()
    page.goto(f"{site.url}/#/models/seen")
    card(page, "Version").wait_for()
    assert visible_buttons(page) == ["Earlier", "Later"]

    press(page, "Use another key")
    page.get_by_label("API key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Deploy anyway").wait_for()


def test_a_list_says_that_it_lacks_a_key_and_goes_on_with_one(tab, site):
    page = tab.open(f"{site.url}/#key={KEY}")
    go(page, "Jobs")
    page.get_by_role("table").wait_for()
    page.route("**/v1/**", lambda route: route.abort())
    text_with(page.get_by_role("alert"), "does not answer")
    page.evaluate("sessionStorage.clear()")
    page.unroute("**/v1/**")
    press(page.get_by_role("dialog"), "Cancel")
    text_with(page.get_by_role("alert"), "needs an API key")
    assert page.locator("[aria-busy=true] table").count() == 1

    press(page, "Enter a key")
    page.get_by_label("API key", exact=True).fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_role("alert").wait_for(state="detached")
    assert page.locator("[aria-busy=true]").count() == 0
    tab.forgive("ERR_FAILED")
    tab.forgive(401)
