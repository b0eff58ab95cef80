"""One module for each kind of job. Each defines `kind`, and is found by being here."""
