"""Table 4: every selector on the same instances, each at the learning rate that gives it the best F on validation."""

from dataclasses import replace

from ioid.models.config import SelectorConfig
from pipelines.experiments.inputs import METHODS, read_scenes
from pipelines.experiments.trials import Trial, publish, run_trials
from pipelines.stage import Stage


def run(stage: Stage) -> None:
    base, table = stage.params.selection, read_scenes()
    trials = {"binary": [Trial("binary", replace(base, model=SelectorConfig("binary", 1)), table)]}
    for kind, search in vars(stage.params.experiments.selectors).items():
        model = SelectorConfig(kind, search.width)  # type: ignore[arg-type]
        trials[kind] = [
            Trial(f"{kind}-{rate}", replace(base, model=model, training=search.recipe(base.training, rate)), table)
            for rate in dict.fromkeys(search.rates)
        ]
    done, chosen = run_trials(stage, (trial for group in trials.values() for trial in group)), {}
    for kind, group in trials.items():
        methods = [done[trial.name] for trial in group]
        best = max(methods, key=lambda method: method.tuning.get("f", 0))
        tried = [{key: method.tuning[key] for key in ("lr", "f")} for method in methods if "lr" in method.tuning]
        chosen[kind] = replace(best, tuning=best.tuning | {"tried": tried})
    publish(stage, chosen, METHODS / "selectors")
