"""Instance of interest detection."""
