"""Expected predictions of regression circuits."""
