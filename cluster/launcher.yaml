# A cluster on AWS for Ray's launcher: a head without GPUs, and up to 16 nodes of 4 GPUs that come and go with the work.
# Fill in the names in capitals, then: ray up cluster/launcher.yaml
cluster_name: ioid
auth_mode: token  # `ray up` copies ~/.ray/auth_token to every node.
max_workers: 16
upscaling_speed: 16
idle_timeout_minutes: 10

provider:
  type: aws
  region: us-east-1
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/ioid:latest
  container_name: ioid
  pull_before_run: true
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    # No tasks are placed here: its memory is for DVC and the stages' drivers.
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.4xlarge
      ImageId: AMI_WITH_DOCKER_AND_NVIDIA_DRIVER
      IamInstanceProfile: {Name: PROFILE_THAT_MAY_START_NODES_AND_USE_THE_BUCKET}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 300, VolumeType: gp3}}
  gpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 48, GPU: 4}
    node_config:
      InstanceType: g6.12xlarge
      ImageId: AMI_WITH_DOCKER_AND_NVIDIA_DRIVER
      IamInstanceProfile: {Name: PROFILE_THAT_MAY_USE_THE_BUCKET}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 200, VolumeType: gp3}}

# The image has everything. Without this, the launcher would install its own Ray.
setup_commands: []
head_setup_commands: []

head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
