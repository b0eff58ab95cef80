"""The web page and the HTML report. `static/drawing` shows results in both; `static/page` talks to the API."""
