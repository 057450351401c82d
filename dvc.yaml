stages:
  fetch:
    cmd: python -m pipelines fetch
    params: [fetch, data.root, data.sources]
    deps: [pipelines/stages/fetch.py, ioid/coco/download.py, ioid/demo]
    outs: [outputs/fetch]
  ingest:
    foreach: ${data.sources}
    do:
      cmd: python -m pipelines ingest ${key}
      params: [data.root, data.check, "data.sources.${key}"]
      deps:
        - outputs/fetch
        - ${data.root}/${item.annotations}
        - ${data.root}/${item.captions}
        - pipelines/stages/ingest.py
        - ioid/coco/annotations.py
        - ioid/coco/authors.py
        - ioid/coco/captions.py
        - ioid/coco/corpus.py
        - ioid/coco/records.py
        - ioid/coco/sources.py
        - ioid/coco/verify.py
      outs: ["outputs/ingest/${key}"]
  parse_captions:
    cmd: python -m pipelines parse_captions
    params: [data.sources]
    deps:
      - outputs/ingest
      - lexicon.toml
      - pipelines/stages/parse_captions.py
      - ioid/labels/lexicon.py
      - ioid/labels/lexicon.toml
      - ioid/labels/grammar.py
      - ioid/labels/nouns.py
      - ioid/labels/phrases.py
      - ioid/labels/vocabulary.py
    outs: [outputs/parse_captions]
  match_candidates:
    cmd: python -m pipelines match_candidates
    params: [data.sources]
    deps:
      - outputs/ingest
      - outputs/parse_captions
      - lexicon.toml
      - pipelines/stages/match_candidates.py
      - ioid/labels/candidates.py
      - ioid/labels/lexicon.py
      - ioid/labels/lexicon.toml
    outs: [outputs/match_candidates]
  resolve:
    cmd: python -m pipelines resolve
    params: [data.sources, filter]
    deps:
      - outputs/ingest
      - outputs/parse_captions
      - outputs/match_candidates
      - decisions.jsonl
      - pipelines/stages/resolve.py
      - ioid/labels/choice.py
      - ioid/labels/geometry.py
      - ioid/labels/ranking.py
      - ioid/labels/turns.py
      - ioid/labels/weights.json
      - ioid/labels/resolve.py
      - ioid/review/apply.py
      - ioid/review/dataset.py
      - ioid/review/decisions.py
    outs:
      - outputs/resolve/proposals.parquet
      - outputs/resolve/links.parquet
      - outputs/resolve/segments.parquet
      - outputs/resolve/images.parquet
    metrics: [outputs/resolve/metrics.json]
  split:
    cmd: python -m pipelines split
    params: [data.sources]
    deps:
      - outputs/ingest
      - outputs/match_candidates
      - outputs/resolve/segments.parquet
      - outputs/resolve/images.parquet
      - pipelines/stages/split.py
      - ioid/coco/categories.py
      - ioid/coco/examples.py
      - ioid/coco/interest.py
      - ioid/labels/card.py
      - ioid/labels/export.py
      - ioid/labels/splits.py
    outs: [outputs/split/examples.parquet, outputs/split/categories.json, outputs/split/interest, outputs/split/plots]
    metrics: [outputs/split/metrics.json]
  train_extraction:
    cmd: python -m pipelines train_extraction
    params: [extraction]
    deps:
      - outputs/split/examples.parquet
      - outputs/split/categories.json
      - pipelines/stages/train_extraction.py
      - ioid/images.py
      - ioid/samples.py
      - ioid/training
      - ioid/models/backbone.py
      - ioid/models/detr.py
      - ioid/models/detr_encoder.py
      - ioid/models/label_ids.py
      - ioid/models/layers.py
      - ioid/models/mask_head.py
      - ioid/models/panoptic.py
      - ioid/models/rcnn.py
      - ioid/models/stuff.py
      - ioid/models/stuff_head.py
      - ioid/models/things.py
    outs: [outputs/train_extraction/model]
    metrics: [outputs/train_extraction/metrics.json]
  train_interest:
    cmd: python -m pipelines train_interest
    params: [interest]
    deps:
      - outputs/split/examples.parquet
      - outputs/train_extraction/model
      - pipelines/stages/train_interest.py
      - ioid/samples.py
      - ioid/training
      - ioid/models/interest.py
      - ioid/models/layers.py
    outs: [outputs/train_interest/model]
    metrics: [outputs/train_interest/metrics.json]
  extract_instances:
    cmd: python -m pipelines extract_instances
    params: [fusion]
    deps:
      - outputs/split/examples.parquet
      - outputs/train_interest/model
      - pipelines/stages/extract_instances.py
      - ioid/coco/upscale.py
      - ioid/describing.py
      - ioid/scenes.py
      - ioid/evaluation/matching.py
      - ioid/evaluation/outcomes.py
      - ioid/models/cin.py
      - ioid/models/detr.py
      - ioid/models/fusion.py
      - ioid/models/panoptic.py
      - ioid/models/things.py
    outs: [outputs/extract_instances/model, outputs/extract_instances/scenes.parquet]
    metrics: [outputs/extract_instances/metrics.json]
  train_selection:
    cmd: python -m pipelines train_selection
    params: [selection]
    deps:
      - outputs/extract_instances/model
      - outputs/extract_instances/scenes.parquet
      - pipelines/stages/train_selection.py
      - ioid/training
      - ioid/tuning.py
      - ioid/evaluation/outcomes.py
      - ioid/models/selection
    outs: [outputs/train_selection/model]
    metrics: [outputs/train_selection/metrics.json]
  evaluate:
    cmd: python -m pipelines evaluate
    params: [selection.seen_sources]
    deps:
      - outputs/split/examples.parquet
      - outputs/extract_instances/scenes.parquet
      - outputs/train_selection/model
      - pipelines/stages/evaluate.py
      - ioid/evaluation/assessment.py
      - ioid/evaluation/metrics.py
      - ioid/evaluation/outcomes.py
      - ioid/evaluation/pictures.py
    outs:
      - outputs/evaluate/errors.json
      - outputs/evaluate/pictures
      - outputs/evaluate/predictions.json
      - outputs/evaluate/reliability.json
      - outputs/evaluate/thresholds.json
    metrics: [outputs/evaluate/metrics.json]
  register:
    cmd: python -m pipelines register
    params: [registry, selection.seen_sources]
    deps:
      - outputs/split/examples.parquet
      - outputs/train_selection/model
      - outputs/evaluate/metrics.json
      - pipelines/stages/register.py
      - ioid/registry.py
    outs:
      # Uncached, so that DVC never restores the file in place of registering.
      - outputs/register/version.json: {cache: false}
  infer:
    cmd: python -m pipelines infer
    params: [registry, ray.storage]
    deps:
      - outputs/split/examples.parquet
      - outputs/register/version.json
      - pipelines/stages/infer.py
      - pipelines/inference.py
      - ioid/predictor.py
    outs:
      - outputs/infer/manifest.json: {cache: false}
    metrics: [outputs/infer/metrics.json]

plots:
  - outputs/split/plots/categories.json:
      template: bar_horizontal_sorted
      title: Instances of interest by category
      x: instances_of_interest
      y: category
  - outputs/split/plots/per_image.json:
      template: linear
      title: Instances of interest in an image (the paper's mean is 4.57)
      x: instances_of_interest
      y: images
  - thresholds:
      title: Scores on validation at each threshold
      x: threshold
      y:
        outputs/evaluate/thresholds.json: [precision, recall, f]
  - precision_recall:
      title: Precision against recall, on validation
      x: recall
      y:
        outputs/evaluate/thresholds.json: precision
  - outputs/evaluate/reliability.json:
      title: Calibration, on test
      x: predicted
      y: observed
  - outputs/evaluate/errors.json:
      template: bar_horizontal
      title: What became of each instance, on test
      x: instances
      y: fate
  - outputs/evaluate/pictures
