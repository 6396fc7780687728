{{- if not (and .Values.groups (or (.Values.mqtt).url .Values.notify)) }}
{{- fail "groups is required, and mqtt.url or notify" }}
{{- end }}
{{- range $name, $table := .Values.notify }}
{{- if kindIs "string" $table.url }}
{{- fail (printf "notify.%s: put the URL in the Secret, and write {file: /run/secrets/stream-svp/<key>}" $name) }}
{{- end }}
{{- end }}
{{- include "svp.refusePasswords" (dict "key" "mqtt" "table" (default dict .Values.mqtt)) }}
{{- $owners := dict }}
{{- range $group, $own := .Values.groups }}
{{- range $camera, $table := required (printf "groups.%s.cameras is required" $group) $own.cameras }}
{{- if hasKey $owners $camera }}
{{- fail (printf "the camera %s is in the groups %s and %s" $camera (get $owners $camera) $group) }}
{{- end }}
{{- $_ := set $owners $camera $group }}
{{- include "svp.refusePasswords" (dict "key" $camera "table" $table) }}
{{- end }}
{{- $name := printf "%s-%s" $.Release.Name $group }}
{{- $pod := mergeOverwrite (deepCopy $.Values.defaults) $own }}
{{- $settings := dict "instance" $name "log_format" "json" "notify" $.Values.notify "home_assistant" $.Values.home_assistant "monitor" (dict "listen" "0.0.0.0:9477") "cameras" $own.cameras }}
{{- with $.Values.mqtt }}
{{- $_ := set $settings "mqtt" . }}
{{- end }}
{{- $config := toToml $settings }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name | quote }}
  labels: {{- include "svp.labels" $ | nindent 4 }}
data:
  svp.toml: | {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name | quote }}
  labels: {{- include "svp.labels" $ | nindent 4 }}
spec:
  # A second pod would publish every event again. Scale by adding groups.
  replicas: 1
  # So that a corrected configuration replaces a pod that could not start.
  podManagementPolicy: Parallel
  serviceName: {{ $.Release.Name | quote }}
  selector:
    matchLabels: {{- include "svp.labels" $ | nindent 6 }}
      app.kubernetes.io/component: {{ $group | quote }}
  template:
    metadata:
      labels: {{- include "svp.labels" $ | nindent 8 }}
        app.kubernetes.io/component: {{ $group | quote }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "9477"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $pod.nodeSelector }}
      tolerations: {{ toJson $pod.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: daemon
          image: {{ required "image is required" $.Values.image | quote }}
          args: [run, /etc/stream-svp/svp.toml, --state-dir, /var/lib/stream-svp]
          ports:
            - {name: monitor, containerPort: 9477}
          startupProbe:
            httpGet: {path: /health, port: monitor}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /health, port: monitor}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          resources: {{ toJson $pod.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/stream-svp, readOnly: true}
            - {name: models, mountPath: /models, readOnly: true}
            - {name: outbox, mountPath: /var/lib/stream-svp}
            - {name: tmp, mountPath: /tmp}
            {{- if $.Values.secretName }}
            - {name: secrets, mountPath: /run/secrets/stream-svp, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name | quote }}}
        - {{ toJson (merge (dict "name" "models") (default (dict "emptyDir" dict) $.Values.models)) }}
        - name: tmp
          emptyDir: {sizeLimit: 256Mi}
        {{- if $.Values.secretName }}
        - name: secrets
          secret: {secretName: {{ $.Values.secretName | quote }}, defaultMode: 0440}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: outbox}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $pod.storageClassName }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources:
          requests: {storage: {{ $pod.storage | quote }}}
{{- end }}
