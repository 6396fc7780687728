# Required: where you pushed the image that deploy/docker/Dockerfile builds.
image: ""
imagePullSecrets: []

# A Secret of your own. Each key becomes the file /run/secrets/stream-svp/<key>.
secretName: ""

# Any volume that holds your own models. It is mounted, read-only, at /models. The model `people`
# needs none.
models: {}

# As in the configuration file, and the same for every group.
mqtt: {}
notify: {}
home_assistant: {}

# Each group is one StatefulSet of one pod. It has `cameras`, as in the configuration file, and may
# have its own of any key under `defaults`. See ../example-values.yaml.
groups: {}

defaults:
  # For about 8 cameras of 640x360. A CPU limit would throttle decoding, and so shed frames.
  resources:
    requests: {cpu: 500m, memory: 768Mi}
    limits: {memory: 1536Mi}
  storage: 2Gi
  storageClassName: ""
  nodeSelector: {}
  tolerations: []
