"""The HTTP API, the web page and the `pcdist` command."""
