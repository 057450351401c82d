"""The DVC stages, and the Ray and MLflow plumbing that they share."""
