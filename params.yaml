profile: demo

ray:
  storage: storage
