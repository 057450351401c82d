"""A drawn dataset in COCO's layout, for running the whole pipeline without a download."""
