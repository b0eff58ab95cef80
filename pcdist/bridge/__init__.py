"""Other libraries' live objects: models, events and frames. A library is imported only when it is needed."""
