# An autoscaling Ray cluster on AWS: `ray up cluster.yaml`. See docs/cluster.md.
# First make the instance profiles with deploy/roles.yaml, and set the region and ADPIPE_WEIGHTS.
cluster_name: adpipe
max_workers: 24
upscaling_speed: 2.0
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: rayproject/ray:2.61.0-py311
  container_name: adpipe
  pull_before_run: true
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAY_AUTH_MODE=token
    - --env RAY_USAGE_STATS_ENABLED=0
    # A copy made by `adpipe fetch --to`. Left empty, each node downloads and prepares its own.
    - --env ADPIPE_WEIGHTS=

available_node_types:
  # Plans and publishes. It takes no tasks, so it must not be a spot instance.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m7i.xlarge
      # The region's newest. torch is built for CUDA 13, which needs NVIDIA's driver 580 or later.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
      IamInstanceProfile: {Name: adpipe-head}
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3}
  decode:
    min_workers: 0
    max_workers: 20
    resources: {CPU: 16}
    node_config:
      InstanceType: m7i.4xlarge
      ImageId: *image
      IamInstanceProfile: &worker {Name: adpipe-worker}
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}
  gpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8, GPU: 1}
    docker: {worker_image: "rayproject/ray:2.61.0-py311-gpu"}
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *image
      IamInstanceProfile: *worker
      BlockDeviceMappings: *disk
      InstanceMarketOptions: {MarketType: spot}
head_node_type: head

file_mounts:
  ~/adpipe: .
  ~/.ray/auth_token: ~/.ray/auth_token # from `ray get-auth-token --generate`
rsync_exclude: ["**/.git", "**/.git/**"]
rsync_filter: [.gitignore]

setup_commands:
  - pip install --constraint ~/adpipe/constraints.txt "$HOME/adpipe[aws]"
head_setup_commands: [] # Ray's default installs a boto3 that need not suit s3fs
worker_setup_commands:
  - adpipe fetch

# The dashboard runs any code that it is sent, so it listens on loopback: `ray dashboard` tunnels to it.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076 --disable-usage-stats
