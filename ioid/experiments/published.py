"""The figures that Yu et al. (2019) report, in percent, on their own dataset."""

from ioid.evaluation.metrics import TITLES

TEST_IMAGES = 9000
MISSED_PER_IMAGE = 1.78


def _row(*values: float) -> dict[str, float]:
    return dict(zip(TITLES, values, strict=False))


THRESHOLDS = {
    0.30: _row(41.76, 49.98, 43.41),
    0.35: _row(53.99, 41.67, 50.54),
    0.40: _row(66.02, 33.25, 53.78),
    0.45: _row(75.66, 24.65, 51.21),
    0.50: _row(82.17, 16.78, 43.26),
    0.55: _row(86.55, 10.07, 31.45),
}
"""Table 1, which is of the training set."""

CIN = _row(68.47, 30.15, 52.95, 49.80, 63.02)
"""The last row of tables 2 to 5."""

INSTANCES = {"Thing": _row(87.06, 9.66, 30.56, 26.00, 56.47), "Stuff": _row(19.91, 2.59, 7.82, 15.04, 18.52)}

MAPS = {
    "DSS": _row(68.78, 15.24, 37.99, 25.18, 49.14),
    "MSRNet": _row(63.87, 29.92, 50.62, 49.42, 59.83),
    "NLDF": _row(67.33, 23.18, 46.77, 38.28, 57.30),
    "PiCANet": _row(67.63, 24.36, 47.97, 40.24, 58.45),
    "SalGAN": _row(60.31, 23.66, 44.43, 39.09, 53.59),
    "SAT": _row(52.09, 30.73, 44.89, 50.76, 51.78),
}

SELECTORS = {"Binary": _row(40.93, 35.71, 39.59, 58.98, 44.04), "RNN": _row(46.57, 49.10, 47.13, 81.12, 51.64)}

THING_BASELINES = {
    "Mask R-CNN": _row(41.48, 37.14, 40.39, 100.00, 47.95),
    "Frequency": _row(50.36, 32.76, 44.81, 88.19, 55.90),
}

SYSTEMS = {"S4Net": _row(40.70, 18.63, 31.96, 100.00, 47.16)}
