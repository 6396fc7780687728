{{- define "svp.labels" -}}
app.kubernetes.io/name: stream-svp
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* A ConfigMap is no place for a password. */}}
{{- define "svp.refusePasswords" -}}
{{- $url := .table.source | default .table.url }}
{{- if or (kindIs "string" .table.password) (and (kindIs "string" $url) (contains "@" (toString $url))) }}
{{- fail (printf "%s: put the password in the Secret, and write {file: /run/secrets/stream-svp/<key>}" .key) }}
{{- end }}
{{- end }}
