# The Cross-influential Network at its published size. docs/paper.md lists where this departs from the paper.
fetch:
  dataset: coco
data:
  root: data/coco
  check: pixels
  sources:
    # The paper's 36,000 training images, 2,000 of them held out, and its 9,000 test images.
    # docs/data.md shows how to use the authors' released labels instead.
    train2017:
      images: train2017
      annotations: annotations/panoptic_train2017.json
      captions: annotations/captions_train2017.json
      split: {train: 34000, validation: 2000, test: 9000}
filter:
  max_unmatched: 0.2
  label_from: all
extraction:
  model:
    size: {short_side: 800, long_side: 1024}
    rcnn:
      backbone: resnet101
      backbone_args: {}
      initial_weights: timm/resnet101.a1_in1k
      width: 256
      anchor: 32
      regions: 512
      mask_cells: 14
  training:
    validation_size: 500
    phases:
      # The paper starts from a trained Mask R-CNN. The first phase makes one, from the training split alone.
      - {parts: [base, things], steps: 54000, batch: 8, micro_batch: 1, optimiser: sgd, lr: 0.01, weight_decay: 0.0001, checkpoint_every: 2000}
      - {parts: [stuff], steps: 4250, batch: 8, micro_batch: 1, optimiser: sgd, lr: 0.01, weight_decay: 0.0001, checkpoint_every: 1000}
      - {parts: [base, things, stuff], steps: 9000, batch: 8, micro_batch: 1, optimiser: sgd, lr: 0.001, weight_decay: 0.0001, checkpoint_every: 1000}
interest:
  model: {kind: attention, width: 256, cells: 64}
  training:
    validation_size: 500
    phases:
      - {parts: [interest], steps: 10000, batch: 8, micro_batch: 1, optimiser: sgd, lr: 0.01, weight_decay: 0.0001, checkpoint_every: 1000}
fusion: {min_score: 0.7, max_proposals: 76, min_stuff_area: 0.005, stride: 2}
selection:
  model: {kind: ciedn, width: 64}
  training:
    validation_size: 2000
    phases:
      - {parts: [selector], steps: 56000, batch: 8, micro_batch: 1, optimiser: adamw, lr: 0.001, weight_decay: 0.0, checkpoint_every: 4000}
experiments:
  selectors:
    rnn: {width: 128, steps: 20000, batch: 64, rates: [0.001, 0.003, 0.01]}
    ciedn: {width: 64, steps: 20000, batch: 64, rates: [0.0001, 0.0003, 0.001]}
    logistic: {width: 1, steps: 20000, batch: 64, rates: [0.003, 0.01, 0.03]}
    set: {width: 96, steps: 20000, batch: 64, rates: [0.0003, 0.001, 0.003]}
  attention: {long_side: 448}
coseg:
  groups: {dataset: coco-voc, root: data/coco, min_photos: 10}
  methods: [deepco3, ddt, dff]
  training: {first_layer: conv1, epochs: 40, lr: 0.000001, head_lr: 0.000001}
registry:
  name: ioid-paper
ray:
  workers: 8
  gpu: true
  cpus_per_worker: 4
  loaders: 4
