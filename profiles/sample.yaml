# The starter model: a few hundred real photos, a frozen DETR, and heads that train on a CPU.
fetch:
  dataset: none
data:
  root: ../shared/data
  check: pixels
  sources:
    panoptic-train:
      images: coco-panoptic/train2017
      annotations: coco-panoptic/annotations/panoptic_train2017.json
      captions: coco-panoptic/annotations/captions_train2017.json
      split: {train: 0.8, validation: 0.2}
    panoptic-val:
      images: coco-panoptic/val2017
      annotations: coco-panoptic/annotations/panoptic_val2017.json
      captions: coco-panoptic/annotations/captions_val2017.json
      split: test
    things-train:
      images: coco-things/images
      annotations: coco-things/instances.json
      captions: coco-things/captions.json
      where: {coco_split: train2017}
      split: train
    # Validation takes only photos that the pretrained detector has not seen.
    things-val:
      images: coco-things/images
      annotations: coco-things/instances.json
      captions: coco-things/captions.json
      where: {coco_split: val2017}
      split: {train: 0.5, validation: 0.5}
filter:
  max_unmatched: 1
  label_from: all
extraction:
  model:
    size: {short_side: 512, long_side: 768}
    rcnn: null
    detr:
      detector: facebook/detr-resnet-50@1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b
      describer: facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056
      describer_scale: 0.54
      width: 64
      regions: 8
  training:
    validation_size: 200
    phases:
      - {parts: [things], steps: 1200, batch: 4, micro_batch: 1, optimiser: muon, lr: 0.005, weight_decay: 0.1, checkpoint_every: 400}
      - {parts: [stuff], steps: 160, batch: 16, micro_batch: 1, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 160}
interest:
  model: {kind: light, width: 32}
  training:
    validation_size: 200
    phases:
      - {parts: [interest], steps: 100, batch: 8, micro_batch: 1, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 100}
fusion: {min_score: 0.6, max_proposals: 28, min_stuff_area: 0.02, stride: 2}
selection:
  model: {kind: set, width: 32}
  training:
    validation_size: 200
    phases:
      - {parts: [selector], steps: 200, batch: 24, micro_batch: 12, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 50}
  calibrate: true
  seen_sources: [panoptic-train]
experiments:
  selectors:
    rnn: {width: 32, steps: 400, batch: 32, rates: [0.003, 0.01, 0.03]}
    ciedn: {width: 16, steps: 400, batch: 16, rates: [0.001, 0.003, 0.01, 0.03]}
    logistic: {width: 1, steps: 400, batch: 32, rates: [0.01, 0.03, 0.1]}
    set: {width: 32, steps: 300, batch: 24, rates: [0.001, 0.003, 0.01]}
  attention: {long_side: 336}
coseg:
  groups: {dataset: folders, root: ../shared/data/coseg, min_photos: 10}
  methods: [default, fast, deepco3, ddt, dff]
registry:
  name: ioid-sample
ray:
  workers: 2
