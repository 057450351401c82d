"""Reading and writing COCO files, categories and masks."""
