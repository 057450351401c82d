"""Tables 1 to 5 of the paper, the recipes behind table 4, and the model's results by group."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from ioid.evaluation import outcomes
from ioid.evaluation.metrics import TITLES
from ioid.experiments import published
from ioid.experiments.grids import NOTHING, Cell, Grid, difference_cell, published_cells, score_cells
from ioid.experiments.study import Study
from ioid.experiments.verdicts import Method
from ioid.samples import Row

SELECTORS = {"binary": "Binary", "rnn": "RNN", "ciedn": "CIEDN", "logistic": "Logistic", "set": "Set selector (ours)"}
MAPS = {"centre": "Centre prior", "saliency": "Saliency (robust background detection)", "attention": "ViT attention"}
THRESHOLDS = (0.1, 0.2, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9)
SIZES = {"Under 1% of the photo": (0, 0.01), "1% to 10%": (0.01, 0.1), "Over 10%": (0.1, 2)}
MODEL = "The pipeline's model"


class Entry(NamedTuple):
    title: str
    method: Method | None
    """None where only the paper has the row."""
    published: Mapping[str, float] = {}


def thresholds(study: Study) -> Grid:
    seen, names, rows = study.validation, ("precision", "recall", "f"), []
    for threshold in sorted({*THRESHOLDS, seen.threshold}):
        chosen = threshold == seen.threshold
        rows.append(
            [
                Cell(f"{threshold:.2f}" + " (chosen)" * chosen, strong=chosen),
                *score_cells(outcomes.count_at(seen.outcomes, seen.interest, threshold), names),
                *published_cells(published.THRESHOLDS.get(threshold, {}), names),
            ]
        )
    note = (
        f"The pipeline's model on the {len(seen.rows):,} validation images. The chosen threshold is where F peaks once "
        "it is smoothed. The paper's sweep is of its training set."
    )
    return Grid("Table 1. The threshold", note, ["Threshold", *[TITLES[name] for name in names] * 2], rows, len(names))


def instances(study: Study) -> Grid:
    entries = [
        Entry("Things only", study.ablations["things"], published.INSTANCES["Thing"]),
        Entry("Stuff only", study.ablations["stuff"], published.INSTANCES["Stuff"]),
        Entry("True instances (upper bound)", study.ablations["truth"]),
        Entry("Things and stuff", study.model, published.CIN),
    ]
    note = f"The pipeline's selector ({study.selector}) is retrained on each set of instances. The truth stays whole."
    return _compare("Table 2. Instance extraction", note, entries)


def interest_maps(study: Study) -> Grid:
    entries = [
        *(Entry(title, study.ablations[name]) for name, title in MAPS.items() if name in study.ablations),
        *_with_published(study.map_folders, published.MAPS),
        Entry("Our interest network", study.model, published.CIN),
    ]
    note = (
        f"The pipeline's selector ({study.selector}) is retrained on each kind of map. "
        "A folder in experiments.map_folders adds a row, or fills one of the paper's."
    )
    return _compare("Table 3. Interest estimation", note, entries)


def selectors(study: Study) -> Grid:
    figures = published.SELECTORS | {"CIEDN": published.CIN}
    entries = [Entry(title, study.selectors[kind], figures.get(title, {})) for kind, title in SELECTORS.items()]
    return _compare("Table 4. Selection", "Every selector has the same instances and the same interest maps.", entries)


def systems(study: Study) -> Grid:
    entries = [
        Entry("Keep every thing", study.baselines["things"], published.THING_BASELINES["Mask R-CNN"]),
        Entry("Keep every thing and all stuff", study.baselines["everything"]),
        Entry("Frequency", study.baselines["frequency"], published.THING_BASELINES["Frequency"]),
        *_with_published(study.results_files, published.SYSTEMS),
        Entry("CIN (CIEDN selects)", study.selectors["ciedn"], published.CIN),
        Entry(MODEL, study.model),
        Entry("Ours (the set selector)", study.selectors["set"]),
    ]
    note = (
        "Frequency keeps the half of the thing categories that are most often of interest in training. CIN and ours "
        "are from table 4, on this run's extractor. A file in experiments.results_files adds a row."
    )
    return _compare("Table 5. Whole systems", note, entries)


def recipes(study: Study) -> Grid:
    rows = []
    for kind, title in SELECTORS.items():
        if "lr" in (chosen := study.selectors[kind].tuning):
            tried = ", ".join(f"{trial['lr']:g} ({trial['f']:.1f})" for trial in chosen["tried"])
            figures = [f"{chosen['lr']:g}", f"{chosen['step']} of {chosen['steps']}", f"{chosen['threshold']:.2f}"]
            rows.append([Cell(text) for text in (title, tried, *figures)])
    note = "Each rate keeps the step with the lowest validation loss. The rate with the best validation F is tested."
    return Grid("The recipes of table 4", note, ["Selector", "Rates (validation F)", "Rate", "Step", "Threshold"], rows)


def by_size(study: Study) -> Grid:
    things = {category.id for category in study.categories if category.isthing}
    groups = {"Things": _of(things), "Stuff": _of(study.names.keys() - things)}
    groups |= {title: _between(*bounds) for title, bounds in SIZES.items()}
    return _breakdown("By kind and size", study.model, groups)


def by_category(study: Study) -> Grid:
    uses = Counter(item["category_id"] for verdict in study.model.verdicts for item in verdict["wanted"])
    uses.update({item["category_id"]: 0 for verdict in study.model.verdicts for item in verdict["selected"]})
    names = {category.id: category.name for category in study.categories}
    return _breakdown("By category", study.model, {names[id]: _of({id}) for id, _ in uses.most_common()})


def findings(study: Study) -> list[str]:
    """Whether the set selector beats its two nearest rivals, in words."""
    ours, sentences = study.selectors["set"], []
    for kind, name in (("ciedn", "CIEDN"), ("logistic", "the logistic baseline")):
        if ours.verdicts and study.selectors[kind].verdicts:
            gap = difference_cell(ours.counts, study.selectors[kind].counts)
            verb = "cannot be told from" if not gap.strong else "beats" if gap.text.startswith("+") else "loses to"
            sentences.append(f"The set selector {verb} {name}: F {gap.text}, with a 95% interval of {gap.interval}.")
    return sentences


def _with_published(methods: Mapping[str, Method], figures: Mapping[str, Mapping[str, float]]) -> list[Entry]:
    """The user's methods, beside the paper's row of the same name, and then the paper's other rows."""
    known, given = {name.casefold(): row for name, row in figures.items()}, {name.casefold() for name in methods}
    return [
        *(Entry(name, method, known.get(name.casefold(), {})) for name, method in methods.items()),
        *(Entry(name, None, row) for name, row in figures.items() if name.casefold() not in given),
    ]


def _compare(title: str, note: str, entries: Sequence[Entry]) -> Grid:
    """Each row is set against the last."""
    rows, last = [], entries[-1].method
    for name, method, figures in entries:
        cells = [Cell(NOTHING)] * (len(TITLES) + 2)
        if method and method.verdicts:
            paired = last and last is not method and last.verdicts and difference_cell(method.counts, last.counts)
            seen = Cell(f"{method.tuning['f']:.1f}" if method.tuning else NOTHING)
            cells = [*score_cells(method.counts, TITLES), paired or Cell(NOTHING), seen]
        elif method:
            name += " (nothing to learn from)"
        rows.append([Cell(name, strong=method is last), *cells, *published_cells(figures, TITLES)])
    header = ["Method", *TITLES.values(), "F against the last row", "Validation F", *TITLES.values()]
    return Grid(title, note, header, rows, len(TITLES))


def _breakdown(title: str, method: Method, groups: Mapping[str, Callable[[Row], bool]]) -> Grid:
    rows = []
    for name, belongs in groups.items():
        counts = method.counts_of(belongs)
        selected, _, wanted, extracted = map(sum, zip(*counts, strict=True))
        if selected or wanted:
            rows.append(
                [*(Cell(str(value)) for value in (name, wanted, extracted, selected)), *score_cells(counts, TITLES)]
            )
    note = "The pipeline's model on test. Extracted counts the instances of interest that some instance matches."
    return Grid(title, note, ["Group", "Of interest", "Extracted", "Selected", *TITLES.values()], rows)


def _of(category_ids: set[int]) -> Callable[[Row], bool]:
    return lambda item: item["category_id"] in category_ids


def _between(low: float, high: float) -> Callable[[Row], bool]:
    return lambda item: low <= item["share"] < high
