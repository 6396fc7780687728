set -eu
umask 077
printf 'svp:%s\nsubscriber:%s\n' "$MQTT_PASSWORD" "$SUBSCRIBER_PASSWORD" > /tmp/passwords
mosquitto_passwd -U /tmp/passwords
exec mosquitto -c /mosquitto/config/mosquitto.conf
