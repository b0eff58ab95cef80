"""Tables: typed rows, and the schema that several share."""
