# Edit svp.toml, set the three passwords in a file named .env, and:
#     docker compose up --detach
name: stream-svp

x-locked-down: &locked-down
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}

services:
  daemon:
    <<: *locked-down
    build: {context: ../.., dockerfile: deploy/docker/Dockerfile}
    image: stream-svp
    depends_on: [broker]
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?the daemon's password on the broker}
      CAMERA_PASSWORD: ${CAMERA_PASSWORD:?the camera's password}
    volumes:
      - ./svp.toml:/etc/stream-svp/svp.toml:ro
      - ./models:/etc/stream-svp/models:ro
      - outbox:/var/lib/stream-svp
    stop_grace_period: 20s

  broker:
    <<: *locked-down
    image: eclipse-mosquitto:2.0
    user: "1883:1883"
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?}
      SUBSCRIBER_PASSWORD: ${SUBSCRIBER_PASSWORD:?the password of the user named subscriber}
    entrypoint: [sh, /mosquitto/config/start.sh]
    volumes:
      - ./mosquitto:/mosquitto/config:ro
      - broker:/mosquitto/data
    # Set MQTT_ADDRESS=0.0.0.0 for subscribers on other computers. Every client must log in.
    ports: ["${MQTT_ADDRESS:-127.0.0.1}:1883:1883"]

volumes:
  outbox:
  broker:
