"""One module for each group of routes. Each defines `router`, and is found by being here."""
