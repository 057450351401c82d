"""The report's charts, as SVG."""

import io

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ioid.evaluation.metrics import TITLES
from ioid.experiments import published
from ioid.experiments.comparisons import MODEL, SELECTORS
from ioid.experiments.study import Study

MIN_BARS = 8


def threshold_curves(study: Study) -> bytes:
    axes, sweep = _axes("Threshold", "Percent, on validation"), study.model.tuning["sweep"]
    for name in ("precision", "recall", "f"):
        points = [(row["threshold"], row[name]) for row in sweep if row["recall"]]
        axes.plot(*np.reshape(points, (-1, 2)).T, label=TITLES[name])
    axes.axvline(study.validation.threshold, color="grey", linestyle=":", label="chosen")
    axes.set(xlim=(0, 1), ylim=(0, 101))
    return _svg(axes)


def precision_recall(study: Study) -> bytes:
    """A dot marks each chosen threshold."""
    axes = _axes("Recall, on validation", "Precision")
    methods = {title: study.selectors[kind] for kind, title in SELECTORS.items()} | {MODEL: study.model}
    for title, method in methods.items():
        if sweep := [row for row in method.tuning.get("sweep", []) if row["recall"]]:
            chosen = min(range(len(sweep)), key=lambda i: abs(sweep[i]["threshold"] - method.tuning["threshold"]))
            recall, precision = ([row[name] for row in sweep] for name in ("recall", "precision"))
            [line] = axes.plot(recall, precision, marker="o", markevery=[chosen], label=title)
            if method is study.model:
                line.set(color="black", linestyle="--")
    axes.set(xlim=(0, None), ylim=(0, 101))
    return _svg(axes)


def missed_histogram(study: Study) -> bytes:
    axes = _axes("Instances of interest that extraction misses in an image", "Test images")
    images, mean = np.bincount(study.missed, minlength=MIN_BARS), study.missed.mean()
    axes.bar(range(len(images)), images)
    axes.axvline(mean, color="black", label=f"mean, {mean:.2f}")
    label = f"the paper's mean on other data, {published.MISSED_PER_IMAGE}"
    axes.axvline(published.MISSED_PER_IMAGE, color="grey", linestyle=":", label=label)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    return _svg(axes)


def _axes(x: str, y: str) -> Axes:
    axes = Figure((6, 3.8), layout="constrained").add_subplot(xlabel=x, ylabel=y)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _svg(axes: Axes) -> bytes:
    axes.legend(frameon=False)
    figure, buffer = axes.get_figure(root=True), io.BytesIO()
    assert figure
    # Without a date or random ids, the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "ioid"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return buffer.getvalue()
