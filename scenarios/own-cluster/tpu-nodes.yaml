# Invented Cloud TPU nodes, for docs/own-cluster.md.
name: projects/example/locations/us-east5-b/nodes/east-0
acceleratorType: v5p-32
state: READY
schedulingConfig: {reserved: true}
---
name: projects/example/locations/us-east5-b/nodes/east-1
acceleratorType: v5p-32
state: READY
schedulingConfig: {reserved: true}
---
name: projects/example/locations/us-east5-b/nodes/east-2
acceleratorType: v5p-32
state: REPAIRING
schedulingConfig: {reserved: true}
