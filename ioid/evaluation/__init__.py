"""Matching predictions to the truth, and the scores of section 5.1 of the paper."""
