# The pipeline as a KubeRay job (1.6 or later), on two nodes of 4 GPUs. It runs the params.yaml that is in the image.
# Fill in the names in capitals, then: kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ioid
spec:
  entrypoint: python -m cluster.job
  runtimeEnvYAML: |
    env_vars:
      MLFLOW_TRACKING_URI: http://MLFLOW_HOST:5000
  backoffLimit: 2  # Each new try resumes from the bucket.
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 300
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # No tasks are placed here: its memory is for DVC and the stages' drivers.
      template:
        spec:
          serviceAccountName: ioid  # An account that may use the bucket.
          containers:
            - name: ray-head
              image: REGISTRY/ioid:latest
              resources:
                requests: {cpu: "8", memory: 56Gi, ephemeral-storage: 200Gi}
                limits: {cpu: "8", memory: 56Gi}
    workerGroupSpecs:
      - groupName: gpu
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            serviceAccountName: ioid
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: ray-worker
                image: REGISTRY/ioid:latest
                resources:
                  requests: {cpu: "44", memory: 160Gi, nvidia.com/gpu: "4"}
                  limits: {cpu: "44", memory: 160Gi, nvidia.com/gpu: "4"}
