"""The client of the HTTP API, and the models and errors that both ends use."""
