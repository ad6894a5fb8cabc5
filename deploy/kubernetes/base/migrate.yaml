apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  labels: { app.kubernetes.io/component: migrate }
spec:
  # A job cannot be changed, so it goes when done and the next apply makes it again.
  ttlSecondsAfterFinished: 60
  backoffLimit: 10
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: migrate
          image: wordsight
          args: [migrate]
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 512Mi }
