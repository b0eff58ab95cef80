"""The requests and replies of the HTTP API, which both ends use."""
