# COCO val2017, downloaded: the starter model's design on 5,000 photos, for one machine.
extends: sample
fetch:
  dataset: coco
data:
  root: data/coco
  check: pixels
  sources:
    val2017:
      images: val2017
      annotations: annotations/panoptic_val2017.json
      captions: annotations/captions_val2017.json
      split: {train: 0.7, validation: 0.1, test: 0.2}
filter:
  max_unmatched: 1
  label_from: all
extraction:
  training:
    validation_size: 500
    phases:
      - {parts: [things], steps: 6000, batch: 4, micro_batch: 1, optimiser: muon, lr: 0.005, weight_decay: 0.1, checkpoint_every: 1000}
      - {parts: [stuff], steps: 800, batch: 16, micro_batch: 1, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 200}
interest:
  training:
    validation_size: 500
    phases:
      - {parts: [interest], steps: 1500, batch: 8, micro_batch: 1, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 500}
selection:
  training:
    validation_size: 500
    phases:
      - {parts: [selector], steps: 3000, batch: 32, micro_batch: 16, optimiser: adamw, lr: 0.003, weight_decay: 0.05, checkpoint_every: 250}
  seen_sources: []
experiments:
  selectors:
    rnn: {width: 64, steps: 3000, batch: 32, rates: [0.001, 0.003, 0.01]}
    ciedn: {width: 32, steps: 3000, batch: 16, rates: [0.0001, 0.0003, 0.001]}
    logistic: {width: 1, steps: 3000, batch: 32, rates: [0.01, 0.03, 0.1]}
    set: {width: 32, steps: 3000, batch: 32, rates: [0.001, 0.003, 0.01]}
coseg:
  groups: {dataset: coco-voc, root: data/coco, min_photos: 10}
registry:
  name: ioid-val2017
