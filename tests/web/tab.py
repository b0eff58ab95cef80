"""A browser tab that notes what goes wrong, the steps that users take in it, and circuits with awkward names."""

import re

from pcdist import CircuitBuilder, Variable
from pcdist.formats.writing import write_circuit

KEY, READ_KEY = "a-key-for-the-tests", "a+key/to-look"
VARIABLE = "<script>alert(1)</script>"
LABEL = "<script>x()"
# Plotly would make these bold, a link, an ampersand and a number.
LABELS = (LABEL, "<b>bold</b>", '<a href="/">a', "&amp; %{x}")
FILE_NAME = "<img src=x onerror=alert(2)>.json"


class Tab:
    def __init__(self, page):
        self.page, self.errors, self._requests = page, [], []
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self._requests.append(request.url))

    def open(self, url):
        self._own = url if url.startswith("file:") else re.match("http://[^/]+/", url)[0]
        self.page.goto(url)
        return self.page

    def foreign_requests(self):
        return [url for url in self._requests if not url.removeprefix("blob:").startswith((self._own, "data:"))]

    def forgive(self, status):
        """Chromium logs each refusal as an error, and each broken connection."""
        words = f"responded with a status of {status}" if isinstance(status, int) else status
        self.errors[:] = [error for error in self.errors if words not in error]


def awkward_pair():
    """L1 is 1 where one x has no mass, and half of the 0.4 of the labels where both have: 1.2."""

    def circuit(start, masses):
        variables = [Variable("x", "continuous"), Variable(VARIABLE, "symbolic", LABELS), Variable("n", "integer")]
        builder = CircuitBuilder(variables)
        leaves = [
            builder.uniform("x", start, start + 1),
            builder.discrete(VARIABLE, dict(zip(LABELS, masses, strict=True))),
            builder.discrete("n", {1: 0.5, 2: 0.5}),
        ]
        return builder.build(builder.product(leaves))

    return circuit(0, [0.4, 0.2, 0.2, 0.2]), circuit(0.5, [0.2, 0.4, 0.2, 0.2])


def as_file(name, content):
    data = content if isinstance(content, bytes) else write_circuit(content)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def compare(page, p, q, **options):
    """Options go by their labels."""
    page.locator(".zone.p input").set_input_files(p)
    page.locator(".zone.q input").set_input_files(q)
    set_options(page, **options)
    press(page, "Compare")


def set_options(page, **options):
    for label, value in options.items():
        if not field(page, label).is_visible():
            page.get_by_text("Options", exact=True).click()
        field(page, label).fill(value)


def field(scope, label):
    return scope.get_by_label(re.compile(f"^{label.replace('_', ' ')}", re.IGNORECASE))


def side(page, name):
    return page.get_by_role("group", name=f"Side {name}")


def go(page, section):
    page.get_by_role("navigation").get_by_role("link", name=section).click()


def open_job(page, id):
    """The view before it has gone when this returns."""
    page.evaluate("id => { document.querySelector('main').replaceChildren(); location.hash = `#/jobs/${id}` }", id)


def figures(scope):
    """The large numbers, by their labels."""
    return dict(zip(texts(scope.locator(".headline dt")), texts(scope.locator(".headline dd")), strict=True))


def assert_fits_phone(page):
    from playwright.sync_api import expect  # Without Playwright, these tests are skipped.

    page.set_viewport_size({"width": 360, "height": 700})
    # Plots take their new width a frame or more later, so this waits.
    expect(page.locator("html")).to_have_js_property("scrollWidth", 360, timeout=20_000)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def confirm(page, scope, name):
    """Presses a button that asks first."""
    page.once("dialog", lambda dialog: dialog.accept())
    press(scope, name)


def card(page, name):
    return page.get_by_role("region", name=name, exact=True)


def texts(locator):
    """Of all matches, once there is one."""
    locator.first.wait_for(state="attached")
    return locator.all_text_contents()


def text_with(locator, words):
    """Of the element, once it has these words."""
    return locator.filter(has_text=words).first.text_content()


def traces(scope):
    """What plotly was given for the first plot."""
    return scope.locator(".js-plotly-plot").first.evaluate("plot => plot.data")


def hover_lines(plot, across, down):
    """The hover text at these shares of the plot's width and height."""
    area = plot.locator(".nsewdrag")
    box = area.bounding_box()
    area.hover(position={"x": across * box["width"], "y": down * box["height"]})
    return texts(plot.locator(".hovertext tspan.line"))


def check_awkward_result(page):
    """The page and the report show `awkward_pair` alike."""
    assert texts(page.locator(".headline dd")) == ["1.200", "0.6000"]
    assert "This is exact" in card(page, "Distance").text_content()
    assert texts(page.locator(".ranking td")) == ["x", "", "1.00", VARIABLE, "", "0.400", "n", "", "0"]
    assert texts(card(page, "Regions").locator("li"))[0] in ("x < 0.5p50%q0%", "x ≥ 1p0%q50%")

    bars = page.locator("figure").filter(has_text=VARIABLE)
    ticks = texts(bars.locator("dt"))
    assert sorted(ticks) == sorted(LABELS)
    at = ticks.index(LABEL)
    assert texts(bars.locator("dd"))[at] == "p40%q20%"

    heat = card(page, "Map of p − q")
    assert texts(heat.locator(".ytitle")) == [VARIABLE]
    assert texts(heat.locator(".ytick text")) == ticks
    lines = hover_lines(heat, 0.01, 1 - (at + 0.5) / 4)
    assert lines == ["0 ≤ x < 0.0375", f"{VARIABLE} = {LABEL}", "p: 1.5%", "q: 0%"]
    assert page.locator("main").locator("script, img, b, svg a").count() == 0
