# `make experiments`. These stages follow those of the root dvc.yaml, and all share its one extraction.
vars:
  - ../../params.yaml

stages:
  prepare_variants:
    wdir: ../..
    cmd: python -m pipelines prepare_variants
    params: [experiments.attention]
    deps:
      - outputs/split/examples.parquet
      - outputs/extract_instances/model
      - pipelines/stages/prepare_variants.py
      - ioid/experiments/maps.py
      - ioid/experiments/variants.py
      - ioid/models/cin.py
      - ioid/saliency.py
      - ioid/scenes.py
    outs: [outputs/prepare_variants/true_scenes.parquet, outputs/prepare_variants/maps.parquet]
  ablate:
    wdir: ../..
    cmd: python -m pipelines ablate
    params: [selection, experiments.attention]
    deps:
      - outputs/extract_instances/scenes.parquet
      - outputs/prepare_variants/true_scenes.parquet
      - outputs/prepare_variants/maps.parquet
      - pipelines/stages/ablate.py
      - pipelines/experiments/trials.py
      - ioid/evaluation/outcomes.py
      - ioid/experiments/maps.py
      - ioid/experiments/variants.py
      - ioid/experiments/verdicts.py
      - ioid/models/selection
      - ioid/training
      - ioid/tuning.py
    outs: [outputs/methods/ablations]
    metrics: [outputs/ablate/metrics.json]
  compare_selectors:
    wdir: ../..
    cmd: python -m pipelines compare_selectors
    params:
      - experiments.selectors
      - selection.calibrate
      - selection.seen_sources
      - selection.training.seed
      - selection.training.validation_size
    deps:
      - outputs/extract_instances/scenes.parquet
      - pipelines/stages/compare_selectors.py
      - pipelines/experiments/params.py
      - pipelines/experiments/trials.py
      - ioid/evaluation/outcomes.py
      - ioid/experiments/verdicts.py
      - ioid/models/selection
      - ioid/training
      - ioid/tuning.py
    outs: [outputs/methods/selectors]
    metrics: [outputs/compare_selectors/metrics.json]
  map_folder:
    foreach: ${experiments.map_folders}
    do:
      wdir: ../..
      cmd: python -m pipelines map_folder ${key}
      params: [selection]
      deps:
        - ${item}
        - outputs/split/examples.parquet
        - outputs/extract_instances/scenes.parquet
        - pipelines/stages/map_folder.py
        - pipelines/experiments/trials.py
        - ioid/evaluation/outcomes.py
        - ioid/experiments/maps.py
        - ioid/experiments/variants.py
        - ioid/experiments/verdicts.py
        - ioid/models/selection
        - ioid/training
        - ioid/tuning.py
      outs: ["outputs/methods/map_folders/${key}"]
      metrics: ["outputs/map_folder/${key}/metrics.json"]
  results_file:
    foreach: ${experiments.results_files}
    do:
      wdir: ../..
      cmd: python -m pipelines results_file ${key}
      deps:
        - ${item}
        - outputs/split/examples.parquet
        - outputs/split/categories.json
        - pipelines/stages/results_file.py
        - ioid/evaluation/matching.py
        - ioid/evaluation/results_file.py
        - ioid/experiments/baselines.py
        - ioid/experiments/verdicts.py
      outs: ["outputs/methods/results_files/${key}"]
      metrics: ["outputs/results_file/${key}/metrics.json"]
  report:
    wdir: ../..
    cmd: python -m pipelines report
    params: [profile, data.sources, experiments, selection.seen_sources]
    deps:
      - outputs/split/examples.parquet
      - outputs/extract_instances/scenes.parquet
      - outputs/train_selection/model
      - outputs/methods
      - pipelines/stages/report.py
      - ioid/drawing.py
      - ioid/evaluation
      - ioid/experiments
    outs: [outputs/report/report.html, outputs/report/tables.md, outputs/report/missed.json]
    metrics: [outputs/report/metrics.json]

plots:
  - ../../outputs/report/missed.json:
      template: linear
      title: Instances of interest that extraction misses in a test image (the paper's mean is 1.78)
      x: missed
      y: images
