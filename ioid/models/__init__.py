"""The Cross-influential Network and its parts. Boxes are (x1, y1, x2, y2) throughout."""
