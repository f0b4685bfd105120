# An invented Cloud TPU queued resource, for docs/own-cluster.md.
name: projects/example/locations/us-east5-b/queuedResources/distil
createTime: '2026-03-02T09:00:00Z'
queueingPolicy:
  validInterval:
    startTime: '2026-03-02T09:30:00Z'
    endTime: '2026-03-02T21:00:00Z'
tpu:
  nodeSpec:
  - multisliceParams:
      nodeCount: 2
      nodeIdPrefix: student
    node:
      acceleratorConfig:
        type: V5P
        topology: 2x2x4
