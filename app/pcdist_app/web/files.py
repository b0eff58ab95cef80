"""Where the files of the page and the report are installed."""

from pathlib import Path

import plotly

STATIC = Path(__file__).with_name("static")
PLOTLY = Path(plotly.__file__).with_name("package_data") / "plotly.min.js"
