asyncapi: 3.0.0
info:
  title: stream-svp
  version: "1"
  description: |
    What the daemon publishes over MQTT, and the commands that it takes. The version is an event's `v`.

    - Every topic begins with `mqtt.prefix`, which is `svp` here.
    - Events are MessagePack, or JSON with the same fields if `mqtt.payload` is `json`.
    - A retained topic is emptied when its camera, label or rule is removed.
    - In a name, `/ + # %` and unprintable characters are percent-escaped.
    - Home Assistant's discovery topics are left out. They follow its specification.
  license: { name: MIT }
defaultContentType: text/plain

servers:
  broker:
    host: "{host}"
    protocol: mqtt
    variables:
      host: { description: That of `mqtt.url`, default: "localhost:1883" }

channels:
  segments:
    address: svp/cameras/{camera}/segments
    description: What the camera saw in each stretch of time, or that it was not seen.
    parameters: &camera
      camera: { $ref: "#/components/parameters/camera" }
    messages:
      segment: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Segment" } }
      gap: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Gap" } }
  actions:
    address: svp/cameras/{camera}/actions
    description: Actions, stays in zones, and early word of each.
    parameters: *camera
    messages:
      started: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Started" } }
      action: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Action" } }
      withdrawn: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Withdrawn" } }
  alarms:
    address: svp/cameras/{camera}/alarms
    description: Each alarm, and its end.
    parameters: *camera
    messages:
      alarm: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Alarm" } }
      cleared: { contentType: application/vnd.msgpack, payload: { $ref: "events.schema.json#/$defs/Cleared" } }

  alarmState:
    address: svp/cameras/{camera}/alarm/{name}
    description: "`ON` while any alarm of this name is on."
    parameters: &rule
      camera: { $ref: "#/components/parameters/camera" }
      name: { description: A rule's name. }
    messages:
      onOrOff: { $ref: "#/components/messages/onOrOff" }
  alarmDetails:
    address: svp/cameras/{camera}/alarm_details/{name}
    description: The latest alarm of this name.
    parameters: *rule
    messages:
      alarmDetails:
        contentType: application/json
        payload:
          type: object
          required: [id, since, picture]
          properties:
            id: { $ref: "events.schema.json#/$defs/Alarm/properties/id" }
            actor: { $ref: "events.schema.json#/$defs/Alarm/properties/actor" }
            box: { $ref: "events.schema.json#/$defs/Alarm/properties/box" }
            actions: { $ref: "events.schema.json#/$defs/Alarm/properties/actions" }
            clip: { $ref: "events.schema.json#/$defs/Alarm/properties/clip" }
            since: { type: [string, "null"], format: date-time, description: When its cause began. Null for a recording. }
            picture: { type: boolean, description: Whether its picture has been sent. }
  alarmPicture:
    address: svp/cameras/{camera}/alarm_picture/{name}
    description: A picture of the latest alarm of this name, if its rule asks for one.
    parameters: *rule
    messages:
      picture: { contentType: image/jpeg, payload: { type: string, format: binary } }
  motion:
    address: svp/cameras/{camera}/motion
    description: "`ON` until 10 s after the last motion."
    parameters: *camera
    messages:
      onOrOff: { $ref: "#/components/messages/onOrOff" }
  lastMotion:
    address: svp/cameras/{camera}/last_motion
    description: When something last moved. While motion goes on, it is renewed each minute.
    parameters: *camera
    messages:
      date: { $ref: "#/components/messages/date" }
  people:
    address: svp/cameras/{camera}/people
    description: How many are in view, with a model of people.
    parameters: *camera
    messages:
      count: { payload: { type: string, pattern: "^[0-9]+$" } }
  labelState:
    address: svp/cameras/{camera}/state/{label}
    description: "`ON` from a `started` of this label until its `action` or `withdrawn`."
    parameters: &label
      camera: { $ref: "#/components/parameters/camera" }
      label: { description: "A label of the model, or `person_in_<zone>`." }
    messages:
      onOrOff: { $ref: "#/components/messages/onOrOff" }
  lastAction:
    address: svp/cameras/{camera}/last/{label}
    description: When the latest action of this label began. Only for live cameras.
    parameters: *label
    messages:
      date: { $ref: "#/components/messages/date" }
  homeAssistantEvent:
    address: svp/cameras/{camera}/event
    description: An action, for Home Assistant. It is sent only within 10 s of being decided.
    parameters: *camera
    messages:
      homeAssistantEvent:
        contentType: application/json
        payload:
          type: object
          required: [event_type, id, start, end, duration]
          properties:
            event_type: { $ref: "events.schema.json#/$defs/Action/properties/label" }
            id: { $ref: "events.schema.json#/$defs/Action/properties/id" }
            start: { $ref: "events.schema.json#/$defs/Action/properties/start" }
            end: { $ref: "events.schema.json#/$defs/Action/properties/end" }
            duration: { $ref: "events.schema.json#/$defs/Step/properties/duration" }
            confidence: { $ref: "events.schema.json#/$defs/Action/properties/confidence" }
            steps: { $ref: "events.schema.json#/$defs/Action/properties/steps" }
            end_reason: { $ref: "events.schema.json#/$defs/Action/properties/end_reason" }
            deviations: { $ref: "events.schema.json#/$defs/Action/properties/deviations" }
            clip: { $ref: "events.schema.json#/$defs/Action/properties/clip" }
  cameraStatus:
    address: svp/cameras/{camera}/status
    description: Whether the camera is being watched.
    parameters: *camera
    messages:
      cameraStatus: { payload: { $ref: "events.schema.json#/$defs/CameraStatus/properties/status" } }
  cameraDaemon:
    address: svp/cameras/{camera}/daemon
    description: Which daemon watches the camera.
    parameters: *camera
    messages:
      instance: { payload: { $ref: "events.schema.json#/$defs/DaemonStatus/properties/daemon" } }
  daemonStatus:
    address: svp/daemons/{instance}/status
    description: Whether the daemon is running. `offline` is its last will.
    parameters: &daemon
      instance: { description: The daemon's `instance`. }
    messages:
      daemonStatus: { payload: { $ref: "events.schema.json#/$defs/DaemonStatus/properties/status" } }
  probe:
    address: svp/daemons/{instance}/probe
    description: Padding, to find the size limit of a broker of MQTT 3.1.1. Ignore it.
    parameters: *daemon
    messages:
      padding: { contentType: application/octet-stream, payload: { type: string, format: binary } }

  enable:
    address: svp/cameras/{camera}/enabled/set
    description: "`OFF` pauses the camera, with all its regions, and `ON` resumes it."
    parameters: *camera
    messages:
      onOrOff: { $ref: "#/components/messages/onOrOff" }
  acceptView:
    address: svp/cameras/{camera}/accept_view
    description: The camera was turned on purpose.
    parameters: *camera
    messages:
      anyText: { payload: { type: string, minLength: 1 } }
  acknowledge:
    address: svp/cameras/{camera}/acknowledge
    description: Clears the alarm with this id, or all of this name.
    parameters: *camera
    messages: &remark
      which: { $ref: "#/components/messages/which" }
      remark: { $ref: "#/components/messages/remark" }
  wrong:
    address: svp/cameras/{camera}/wrong
    description: That alarm or action was a mistake. An alarm clears, and its clip is kept for training.
    parameters: *camera
    messages: *remark
  missed:
    address: svp/cameras/{camera}/missed
    description: An action of this label was missed. A clip is kept for training.
    parameters: *camera
    messages: *remark

# Each action is the daemon's: it sends events and states, and receives commands.
operations:
  sendSegments: { action: send, channel: { $ref: "#/channels/segments" }, bindings: &once { mqtt: { qos: 1, retain: false } } }
  sendActions: { action: send, channel: { $ref: "#/channels/actions" }, bindings: *once }
  sendAlarms: { action: send, channel: { $ref: "#/channels/alarms" }, bindings: *once }
  sendAlarmState: { action: send, channel: { $ref: "#/channels/alarmState" }, bindings: &retained { mqtt: { qos: 1, retain: true } } }
  sendAlarmDetails: { action: send, channel: { $ref: "#/channels/alarmDetails" }, bindings: *retained }
  sendAlarmPicture: { action: send, channel: { $ref: "#/channels/alarmPicture" }, bindings: *retained }
  sendMotion: { action: send, channel: { $ref: "#/channels/motion" }, bindings: *retained }
  sendLastMotion: { action: send, channel: { $ref: "#/channels/lastMotion" }, bindings: *retained }
  sendPeople: { action: send, channel: { $ref: "#/channels/people" }, bindings: *retained }
  sendLabelState: { action: send, channel: { $ref: "#/channels/labelState" }, bindings: *retained }
  sendLastAction: { action: send, channel: { $ref: "#/channels/lastAction" }, bindings: *retained }
  sendHomeAssistantEvent: { action: send, channel: { $ref: "#/channels/homeAssistantEvent" }, bindings: *once }
  sendCameraStatus: { action: send, channel: { $ref: "#/channels/cameraStatus" }, bindings: *retained }
  sendCameraDaemon: { action: send, channel: { $ref: "#/channels/cameraDaemon" }, bindings: *retained }
  sendDaemonStatus: { action: send, channel: { $ref: "#/channels/daemonStatus" }, bindings: *retained }
  sendProbe: { action: send, channel: { $ref: "#/channels/probe" }, bindings: *once }
  receiveEnable: { action: receive, channel: { $ref: "#/channels/enable" }, bindings: *once }
  receiveAcceptView: { action: receive, channel: { $ref: "#/channels/acceptView" }, bindings: *once }
  receiveAcknowledge: { action: receive, channel: { $ref: "#/channels/acknowledge" }, bindings: *once }
  receiveWrong: { action: receive, channel: { $ref: "#/channels/wrong" }, bindings: *once }
  receiveMissed: { action: receive, channel: { $ref: "#/channels/missed" }, bindings: *once }

components:
  parameters:
    camera:
      description: A camera's name, `camera.region`, or for alarms that span cameras the name of their group.
  messages:
    onOrOff: { payload: { type: string, enum: ["ON", "OFF"] } }
    date: { payload: { type: string, format: date-time } }
    which:
      description: The id of an alarm or an action, a rule's name, or a label.
      payload: { type: string, pattern: "^\\s*[^{\\s]" }
    remark:
      description: Other fields are ignored, so an event can be sent back as it came.
      contentType: application/json
      payload:
        type: object
        anyOf: [{ required: [id] }, { required: [name] }, { required: [label] }]
        properties:
          id: { type: string, description: Of an alarm or an action. }
          name: { type: string, description: A rule's name. }
          label: { type: string, description: "For `wrong`, the latest such action. `missed` needs it." }
          start: { type: number, description: "For `missed`: when it began, in Unix time. Give `end` too." }
          end: { type: number, description: "For `missed`: when it ended." }
          by: { type: string, description: "Who answers, for the history. It is cut at 100 characters." }
          note: { type: string, description: "What they found or did. It is cut at 500 characters." }
      examples:
        - payload: { name: fallen, by: Ann, note: On my way }
