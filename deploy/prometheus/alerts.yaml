groups:
  - name: stream-svp
    rules:
      - alert: SvpCameraBlind
        # A share of the time, so that a camera that comes and goes is caught too.
        expr: avg_over_time(svp_camera_online[5m]) < 0.5 and svp_camera_enabled == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.camera }} is not being seen"

      - alert: SvpOverloaded
        expr: rate(svp_camera_frames_dropped_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot keep up with {{ $labels.camera }}"

      - alert: SvpOutboxGrowing
        expr: min_over_time(svp_outbox_depth[10m]) > 0 and delta(svp_outbox_depth[10m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Events are not reaching the broker from {{ $labels.instance }}"

      - alert: SvpOutboxLosingEvents
        expr: increase(svp_outbox_dropped_total[10m]) > 0 or svp_outbox_writable == 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is losing events; its log says why"

      - alert: SvpReloadFailed
        expr: svp_reload_failed == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its new settings"

      - alert: SvpDaemonDown
        expr: up{job="stream-svp"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
