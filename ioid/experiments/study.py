"""All the methods of one run of the experiments, and the test images that they were scored on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ioid import drawing
from ioid.coco.categories import Category
from ioid.evaluation.assessment import Assessment
from ioid.experiments.verdicts import Method
from ioid.samples import Row


@dataclass(frozen=True)
class Study:
    profile: str
    selector: str
    """The kind of the pipeline's own selector."""
    examples: Sequence[Row]
    validation: Assessment
    model: Method
    """The pipeline's own, as `evaluate` scores it."""
    baselines: Mapping[str, Method]
    ablations: Mapping[str, Method]
    selectors: Mapping[str, Method]
    map_folders: Mapping[str, Method]
    results_files: Mapping[str, Method]

    @property
    def categories(self) -> Sequence[Category]:
        return self.validation.categories

    @cached_property
    def names(self) -> dict[int, str]:
        return {category.id: drawing.short_name(category.name) for category in self.categories}

    @cached_property
    def missed(self) -> np.ndarray:
        """Of each test image: the instances of interest that no extracted instance matches."""
        return np.array([counts.wanted - counts.extracted for counts in self.model.counts])
