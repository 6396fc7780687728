apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "svp.labels" . | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "svp.labels" . | nindent 4 }}
  ports:
    - {name: monitor, port: 9477, targetPort: monitor}
