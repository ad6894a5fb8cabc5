# What every pod has in common, as a patch on each workload.
- op: add
  path: /spec/template/spec/automountServiceAccountToken
  value: false
- op: add
  path: /spec/template/spec/enableServiceLinks
  value: false
- op: add
  path: /spec/template/spec/securityContext
  value: { runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001, seccompProfile: { type: RuntimeDefault } }
- op: add
  path: /spec/template/spec/volumes
  value:
    - { name: data, emptyDir: {} }
    - { name: tmp, emptyDir: {} }
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value:
    - { name: data, mountPath: /data }
    - { name: tmp, mountPath: /tmp }
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: [ALL] } }
- op: add
  path: /spec/template/spec/containers/0/envFrom
  value:
    - configMapRef: { name: settings }
    - secretRef: { name: wordsight }
