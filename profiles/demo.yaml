# Every setting; docs/settings.md explains them. The other profiles are overlays on profiles/demo.yaml.
profile: demo

fetch:
  dataset: demo  # demo draws scenes, coco downloads what data.root lacks, none uses your files
  demo: {scenes: 640, seed: 0}

data:
  root: outputs/fetch/demo
  check: pixels
  sources:
    demo:
      images: demo
      annotations: annotations/panoptic_demo.json
      captions: annotations/captions_demo.json
      split: {train: 0.7, validation: 0.15, test: 0.15}

filter:
  max_unmatched: 0.2
  label_from: all

extraction:
  model:
    size: {short_side: 96, long_side: 128}
    rcnn:
      backbone: resnet10t
      backbone_args: {channels: [16, 32, 48, 64], stem_width: 16}
      initial_weights: null
      width: 32
      anchor: 16
      regions: 32
      mask_cells: 7
    detr: null
    panoptic: null
  training:
    seed: 0
    views: 2
    validation_size: 32
    phases:
      - {parts: [base, things], steps: 200, batch: 8, micro_batch: 4, optimiser: adamw, lr: 0.004, weight_decay: 0.01, checkpoint_every: 100}
      - {parts: [stuff], steps: 40, batch: 8, micro_batch: 4, optimiser: adamw, lr: 0.01, weight_decay: 0.01, checkpoint_every: 40}
      - {parts: [base, things, stuff], steps: 40, batch: 8, micro_batch: 4, optimiser: adamw, lr: 0.001, weight_decay: 0.01, checkpoint_every: 40}

interest:
  model: {kind: attention, width: 16, cells: 12}
  training:
    seed: 0
    views: 2
    validation_size: 96
    phases:
      - {parts: [interest], steps: 100, batch: 16, micro_batch: 8, optimiser: adamw, lr: 0.01, weight_decay: 0.01, checkpoint_every: 50}

fusion: {min_score: 0.5, max_proposals: 12, min_stuff_area: 0.01, stride: 1}

selection:
  model: {kind: ciedn, width: 16}
  training:
    seed: 0
    views: 1
    validation_size: 96
    phases:
      - {parts: [selector], steps: 250, batch: 16, micro_batch: 8, optimiser: adamw, lr: 0.001, weight_decay: 0.0, checkpoint_every: 50}
  calibrate: false
  seen_sources: []

experiments:
  selectors:
    rnn: {width: 32, steps: 300, batch: 16, rates: [0.003, 0.01, 0.03]}
    ciedn: {width: 16, steps: 300, batch: 16, rates: [0.0003, 0.001, 0.003]}
    logistic: {width: 1, steps: 300, batch: 16, rates: [0.03, 0.1, 0.3]}
    set: {width: 16, steps: 300, batch: 16, rates: [0.003, 0.01, 0.03]}
  attention:  # null leaves out this row of table 3, and with it the only download
    weights: facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056
    long_side: 140
  map_folders: {}
  results_files: {}

coseg:
  groups: {dataset: demo, root: ., min_photos: 4}  # or folders, coco-voc, coco-nonvoc, voc12 or soc, under root
  methods: [fast, saliency]
  training: {first_layer: fc6, epochs: 10, lr: 0.000003, head_lr: 0.0002, seed: 0}
  proposals: null
  results_files: {}
  weights:
    dino: facebook/dinov2-base@f9e44c814b77203eaa57a6bdbbd535f21ede1415
    fast_dino: facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056
    sam: facebook/sam-vit-base@70c1a07f894ebb5b307fd9eaaee97b9dfc16068f
    vgg: timm/vgg16.tv_in1k@b8d8aa2dd860af9233c8c67385a8097fd6c35d3f

registry:
  name: ioid-demo

ray:
  storage: storage
  workers: 1
  gpu: false
  cpus_per_worker: 1
  placement: PACK
  loaders: 1
  cache_features: true
  max_failures: 3
  wait_seconds: 600
