# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'svp_camera_online{camera="lost"}', values: "1+0x9 0+0x20"}
      - {series: 'svp_camera_enabled{camera="lost"}', values: "1+0x30"}
      - {series: 'svp_camera_online{camera="blinked"}', values: "1+0x17 0 1+0x11"}
      - {series: 'svp_camera_enabled{camera="blinked"}', values: "1+0x30"}
      - {series: 'svp_camera_online{camera="paused"}', values: "0+0x30"}
      - {series: 'svp_camera_enabled{camera="paused"}', values: "0+0x30"}
      - {series: 'svp_outbox_depth{instance="stuck"}', values: "0+3x30"}
      - {series: 'svp_outbox_depth{instance="draining"}', values: "900-20x30"}
      - {series: 'svp_outbox_writable{instance="full"}', values: "1+0x9 0+0x20"}
      - {series: 'up{instance="dead", job="stream-svp"}', values: "1+0x9 0+0x20"}
      - {series: 'svp_reload_failed{instance="typo"}', values: "0+0x9 1+0x20"}
      - {series: 'svp_camera_frames_dropped_total{instance="box", camera="slow"}', values: "0+9x30"}
      - {series: 'svp_camera_frames_dropped_total{instance="box", camera="once"}', values: "0 9+0x29"}
    alert_rule_test:
      - eval_time: 20m
        alertname: SvpOverloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: box, camera: slow}
            exp_annotations: {summary: box cannot keep up with slow}
      - eval_time: 20m
        alertname: SvpCameraBlind
        exp_alerts:
          - exp_labels: {severity: critical, camera: lost}
            exp_annotations: {summary: lost is not being seen}
      - eval_time: 20m
        alertname: SvpOutboxGrowing
        exp_alerts:
          - exp_labels: {severity: critical, instance: stuck}
            exp_annotations: {summary: Events are not reaching the broker from stuck}
      - eval_time: 20m
        alertname: SvpOutboxLosingEvents
        exp_alerts:
          - exp_labels: {severity: critical, instance: full}
            exp_annotations: {summary: full is losing events; its log says why}
      - eval_time: 20m
        alertname: SvpReloadFailed
        exp_alerts:
          - exp_labels: {severity: warning, instance: typo}
            exp_annotations: {summary: typo refused its new settings}
      - eval_time: 20m
        alertname: SvpDaemonDown
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead, job: stream-svp}
            exp_annotations: {summary: dead does not answer}
