# One night's run on Kubernetes, with the KubeRay operator, 1.6 or later. See docs/cluster.md.
# It expects the image of deploy/Dockerfile, and a secret `adpipe` that holds the AWS_* settings
# and ADPIPE_WEIGHTS.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  generateName: adpipe-label-
spec:
  entrypoint: adpipe label s3://my-bucket/videos --out s3://my-bucket/tables --device cuda
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: "2.61.0"
    # The operator makes a token, and gives it to the nodes, the autoscaler and the submitter.
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP
      rayStartParams: {num-cpus: "0", disable-usage-stats: "true"}
      template:
        spec:
          containers:
            - name: head
              image: &image my-registry/adpipe:0.2.0
              envFrom: &secret
                - secretRef: {name: adpipe}
              resources:
                limits: {cpu: 2, memory: 8Gi}
    workerGroupSpecs:
      - groupName: decode
        replicas: 0
        minReplicas: 0
        maxReplicas: 20
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: decode
                image: *image
                envFrom: *secret
                resources:
                  limits: {cpu: 16, memory: 48Gi}
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: gpu
                image: *image
                envFrom: *secret
                resources:
                  limits: {cpu: 8, memory: 28Gi, nvidia.com/gpu: 1}
