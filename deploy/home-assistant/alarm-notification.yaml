blueprint:
  name: Notify of a stream-svp alarm
  description: >-
    Sends a notification when an alarm comes on, with its picture if it has one, and with buttons
    to acknowledge it or to call it false. It is sent again if the alarm is still on after an outage.
  domain: automation
  homeassistant:
    min_version: 2025.4.0
  input:
    alarm:
      name: Alarm
      selector:
        entity:
          filter: {integration: mqtt, domain: binary_sensor, device_class: problem}
    notify:
      name: Notification action
      description: Such as notify.mobile_app_my_phone.
      default: notify.notify
      selector:
        text:
    message:
      name: Message
      description: Leave it empty to send the alarm's name.
      default: ""
      selector:
        text:
    critical:
      name: Sound on a muted phone
      description: Turn it off for an alarm that can wait until the morning, such as camera_down.
      default: true
      selector:
        boolean:
    picture:
      name: The alarm's picture
      default: ""
      selector:
        entity:
          filter: {integration: mqtt, domain: image}
    acknowledge:
      name: The alarm's "acknowledge" button
      default: ""
      selector:
        entity:
          filter: {integration: mqtt, domain: button}
    wrong:
      name: The alarm's "was wrong" button
      default: ""
      selector:
        entity:
          filter: {integration: mqtt, domain: button}

mode: parallel

variables:
  alarm: !input alarm
  message: !input message
  critical: !input critical
  picture: !input picture
  acknowledge: !input acknowledge
  wrong: !input wrong

triggers:
  - {id: change, trigger: state, entity_id: !input alarm}
  - {id: answer, trigger: event, event_type: mobile_app_notification_action}

actions:
  - choose:
      - conditions:
          - {condition: trigger, id: answer}
          - >-
            {{ trigger.event.data.action | default('')
               in [acknowledge, wrong] | select | map('replace', 'button.', 'SVP_') | list }}
        sequence:
          - action: button.press
            target:
              entity_id: "{{ trigger.event.data.action | replace('SVP_', 'button.') }}"
      - conditions:
          - {condition: trigger, id: change}
          # It has come on, also from unavailable, or a second person has set it off.
          - >-
            {% set old, new = trigger.from_state, trigger.to_state %}
            {{ new is not none and new.state == 'on'
               and (old is none or old.state != 'on' or old.attributes.get('id') != new.attributes.get('id')) }}
        sequence:
          # The picture follows its alarm by a moment. An earlier alarm's must not be sent.
          - wait_template: "{{ not picture or is_state_attr(alarm, 'picture', true) }}"
            timeout: 3
          - action: !input notify
            data:
              message: "{{ message or state_attr(alarm, 'friendly_name') }}"
              data: >-
                {% set buttons = [
                     {'action': acknowledge | replace('button.', 'SVP_'), 'title': 'Acknowledge'},
                     {'action': wrong | replace('button.', 'SVP_'), 'title': 'False alarm'},
                   ] | selectattr('action') | list %}
                {% set image = {'image': '/api/image_proxy/' ~ picture} if picture and wait.completed else {} %}
                {# Android's alarm stream and an iPhone's critical alerts ignore the mute switch. #}
                {% set sound = {
                     'channel': 'alarm_stream',
                     'push': {'interruption-level': 'critical',
                              'sound': {'name': 'default', 'critical': 1, 'volume': 1.0}},
                   } if critical else {'push': {'interruption-level': 'time-sensitive'}} %}
                {# An iPhone shows nothing if the tag has over 64 bytes. #}
                {% set tag = alarm if alarm | length <= 64 else alarm | sha256 %}
                {{ dict(image, tag=tag, actions=buttons, ttl=0, priority='high', **sound) }}
