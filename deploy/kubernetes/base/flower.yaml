apiVersion: apps/v1
kind: Deployment
metadata:
  name: flower
  labels: { app.kubernetes.io/component: flower }
spec:
  selector:
    matchLabels: { app: flower }
  template:
    metadata:
      labels: { app: flower }
    spec:
      containers:
        - name: flower
          image: wordsight
          args: [flower, --host, 0.0.0.0, --port, "5555"]
          ports: [{ name: http, containerPort: 5555 }]
          resources:
            requests: { cpu: 50m, memory: 256Mi }
            limits: { memory: 1Gi }
          livenessProbe:
            httpGet: { path: /healthcheck, port: http }
            initialDelaySeconds: 30
          readinessProbe:
            httpGet: { path: /healthcheck, port: http }
---
apiVersion: v1
kind: Service
metadata:
  name: flower
spec:
  selector: { app: flower }
  ports: [{ name: http, port: 5555, targetPort: http }]
