# All of COCO 2017 on eight GPUs, with a frozen EoMT as the extractor.
fetch:
  dataset: coco
data:
  root: data/coco
  check: pixels
  sources:
    train2017:
      images: train2017
      annotations: annotations/panoptic_train2017.json
      captions: annotations/captions_train2017.json
      split: train
    # Pretrained weights have seen train2017, so validation and test both come from val2017.
    val2017:
      images: val2017
      annotations: annotations/panoptic_val2017.json
      captions: annotations/captions_val2017.json
      split: {validation: 0.4, test: 0.6}
filter:
  max_unmatched: 0.2
  label_from: all
extraction:
  model:
    size: {short_side: 640, long_side: 640}
    rcnn: null
    panoptic:
      weights: tue-mps/coco_panoptic_eomt_small_640_2x
  training:
    phases: []
interest:
  model: {kind: light, width: 128}
  training:
    validation_size: 2000
    phases:
      - {parts: [interest], steps: 8000, batch: 64, micro_batch: 8, optimiser: adamw, lr: 0.002, weight_decay: 0.05, checkpoint_every: 500}
fusion: {min_score: 0.4, max_proposals: 50, min_stuff_area: 0.005, stride: 2}
selection:
  model: {kind: set, width: 96}
  training:
    validation_size: 2000
    phases:
      - {parts: [selector], steps: 10000, batch: 256, micro_batch: 32, optimiser: adamw, lr: 0.002, weight_decay: 0.05, checkpoint_every: 1000}
  calibrate: true
experiments:
  selectors:
    rnn: {width: 128, steps: 20000, batch: 64, rates: [0.001, 0.003, 0.01]}
    ciedn: {width: 64, steps: 20000, batch: 64, rates: [0.0001, 0.0003, 0.001]}
    logistic: {width: 1, steps: 20000, batch: 64, rates: [0.003, 0.01, 0.03]}
    set: {width: 96, steps: 20000, batch: 64, rates: [0.0003, 0.001, 0.003]}
  attention: {long_side: 448}
coseg:
  groups: {dataset: coco-voc, root: data/coco, min_photos: 10}
  methods: [default, fast, deepco3, ddt, dff]
registry:
  name: ioid
ray:
  workers: 8
  gpu: true
  cpus_per_worker: 4
  loaders: 4
  cache_features: false
