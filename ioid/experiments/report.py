"""The report: one HTML page that needs no other file, and its tables as Markdown."""

import base64
from collections import Counter
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple

import jinja2

from ioid.evaluation import metrics
from ioid.experiments import charts, comparisons, gallery, published
from ioid.experiments.grids import score_cells
from ioid.experiments.study import Study

GRIDS = (
    comparisons.thresholds,
    comparisons.instances,
    comparisons.interest_maps,
    comparisons.selectors,
    comparisons.recipes,
    comparisons.systems,
    comparisons.by_size,
    comparisons.by_category,
)


class Report(NamedTuple):
    html: str
    markdown: str


def render(study: Study, cautions: Sequence[str]) -> Report:
    """`cautions` are sentences about the data, which a reader should know before the figures."""
    grids, findings = {make.__name__: make(study) for make in GRIDS}, comparisons.findings(study)
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    template = environment.from_string(resources.files(__package__).joinpath("report.html").read_text("utf-8"))
    best, worst = gallery.best_and_worst(study)
    html = template.render(
        study=study,
        cautions=cautions,
        findings=findings,
        headline=zip(metrics.TITLES.values(), score_cells(study.model.counts, metrics.TITLES), strict=True),
        sources=Counter(example["source"] for example in study.examples),
        wanted=sum(counts.wanted for counts in study.model.counts),
        grids=grids,
        charts=charts,
        across=gallery.across_methods(study),
        best=best,
        worst=worst,
        metrics=metrics,
        published=published,
    )
    intro = f"# Experiments on the `{study.profile}` profile\n\n" + " ".join([*findings, *cautions]) + "\n"
    return Report(html, "\n".join([intro, *(grid.markdown() for grid in grids.values())]))
