apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: wordsight
resources:
  - namespace.yaml
  - migrate.yaml
  - api.yaml
  - flower.yaml
  - workers.yaml
  - scaling.yaml
images:
  - name: wordsight
    newName: registry.example.org/wordsight
    newTag: "0.1.0"
# Settings that are not secret. A change here restarts the pods.
configMapGenerator:
  - name: settings
    literals:
      - WORDSIGHT_S3_BUCKET=wordsight
patches:
  - path: pod.yaml
    target: { labelSelector: app.kubernetes.io/component }
