"""The experiments of section 5 of the paper: their variants and baselines, and the report that compares them."""
