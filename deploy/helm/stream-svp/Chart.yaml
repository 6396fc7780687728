apiVersion: v2
name: stream-svp
description: Recognise actions on live cameras, and publish them over MQTT
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.28.0-0"
