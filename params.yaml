profile: demo

ray:
  storage: storage
  workers: 1
  gpu: false
  cpus_per_worker: null
  loaders: 1
  max_failures: 3
  wait_seconds: 600
