# KEDA scales each queue's workers by its chunks in the database. Redis holds only a few of them at a time.
# Running chunks count too, so that a busy worker is never scaled away to nothing.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker-fetch
spec:
  scaleTargetRef: { name: worker-fetch }
  minReplicaCount: 1 # Some worker must always be there to run the sweep.
  maxReplicaCount: 10
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: WORDSIGHT_DATABASE_URL
        query: SELECT count(*) FROM chunks WHERE queue = 'fetch'
        targetQueryValue: "32"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker-extract
spec:
  scaleTargetRef: { name: worker-extract }
  minReplicaCount: 0
  maxReplicaCount: 20
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: WORDSIGHT_DATABASE_URL
        query: SELECT count(*) FROM chunks WHERE queue = 'extract'
        targetQueryValue: "16"
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker-train
spec:
  scaleTargetRef: { name: worker-train }
  minReplicaCount: 0
  maxReplicaCount: 4
  triggers:
    - type: postgresql
      metadata:
        connectionFromEnv: WORDSIGHT_DATABASE_URL
        query: SELECT count(*) FROM chunks WHERE queue = 'train'
        targetQueryValue: "1"
