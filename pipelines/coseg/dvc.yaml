# `make coseg`. These stages need none of the root dvc.yaml's.
vars:
  - ../../params.yaml

stages:
  coseg_groups:
    wdir: ../..
    cmd: python -m pipelines coseg_groups
    params: [coseg.groups]
    # Building is quick, and the later stages rerun only if the groups differ. DVC would hash every photo of the root.
    always_changed: true
    deps:
      - pipelines/stages/coseg_groups.py
      - ioid/coseg/drawn.py
      - ioid/coseg/groups.py
      - ioid/demo/scenes.py
    outs: [outputs/coseg_groups/built]
    metrics: [outputs/coseg_groups/metrics.json]
  coseg:
    foreach: ${coseg.methods}
    do:
      wdir: ../..
      cmd: python -m pipelines coseg ${item}
      params: [coseg.training, coseg.proposals, coseg.weights]
      deps:
        - outputs/coseg_groups/built
        - pipelines/stages/coseg.py
        - ioid/coseg
        - ioid/saliency.py
      outs: ["outputs/coseg/${item}/groups"]
      metrics: ["outputs/coseg/${item}/metrics.json"]
  coseg_results:
    foreach: ${coseg.results_files}
    do:
      wdir: ../..
      cmd: python -m pipelines coseg_results ${key}
      deps:
        - ${item}
        - outputs/coseg_groups/built
        - pipelines/stages/coseg.py
        - pipelines/stages/coseg_results.py
        - ioid/coseg
      outs: ["outputs/coseg_results/${key}/groups"]
      metrics: ["outputs/coseg_results/${key}/metrics.json"]
