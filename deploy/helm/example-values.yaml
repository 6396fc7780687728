image: registry.example/stream-svp:0.2.0
secretName: stream-svp
models:
  persistentVolumeClaim: {claimName: models, readOnly: true}

mqtt:
  url: mqtt://mosquitto
  user: svp
  password: {file: /run/secrets/stream-svp/mqtt}

groups:
  ground-floor:
    cameras:
      door:
        source: rtsp://192.0.2.10/stream2
        user: viewer
        password: {file: /run/secrets/stream-svp/camera}
        model: /models/door.svp
        masks: [[0, 0, 0.4, 0.07]]
  ward:
    storage: 5Gi
    cameras:
      room 1:
        source: {file: /run/secrets/stream-svp/room-1-url}
        model: /models/door.svp
        regions:
          window bed: [0, 0, 0.5, 1]
          door bed: [0.5, 0, 1, 1]
