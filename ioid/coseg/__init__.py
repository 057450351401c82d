"""Instance co-segmentation: each instance of the one category that a group of photos shares."""
