image: registry.example/stream-svp:0.3.0
secretName: stream-svp

mqtt:
  url: mqtt://mosquitto
  user: svp
  password: {file: /run/secrets/stream-svp/mqtt}

notify:
  carer:
    url: {file: /run/secrets/stream-svp/carer}
    daily: "09:00"

groups:
  ground-floor:
    cameras:
      door:
        title: Front door
        source: rtsp://192.0.2.10/stream2
        user: viewer
        password: {file: /run/secrets/stream-svp/camera}
        model: people
        masks: [[0, 0, 0.4, 0.07]]
  ward:
    storage: 5Gi
    cameras:
      room 1:
        source: {file: /run/secrets/stream-svp/room-1-url}
        model: people
        time_zone: Europe/Berlin
        alarms:
          not_back: {after: in_bed, without: in_bed, for: 20m, hours: "23:00-06:00"}
      # A model of your own, from the volume below.
      room 2:
        source: {file: /run/secrets/stream-svp/room-2-url}
        model: /models/door.svp
        regions:
          window bed: [0, 0, 0.5, 1]
          door bed: [0.5, 0, 1, 1]

models:
  persistentVolumeClaim: {claimName: models, readOnly: true}
