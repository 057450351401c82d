"""Running the pipeline on a Ray cluster: job submission, and the definitions of two clusters and their image."""
