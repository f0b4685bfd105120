# An invented hypercomputecluster Cluster (v1), for docs/own-cluster.md.
name: projects/example/locations/us-central1/clusters/research
description: A reservation, with spot nodes to spill onto
labels:
  team: language
networkResources:
  net:
    config:
      newNetwork:
        network: projects/example/global/networks/research
storageResources:
  scratch:
    config:
      newLustre:
        filesystem: scratch
        capacityGb: '18432'
        perUnitStorageThroughput: '500'
computeResources:
  block:
    config:
      newReservedInstances:
        reservation: projects/example/zones/us-central1-b/reservations/block
  spill:
    config:
      newSpotInstances:
        zone: us-central1-b
        machineType: a3-highgpu-8g
orchestrator:
  slurm:
    nodeSets:
    - id: fixed
      computeId: block
      staticNodeCount: '8'
      storageConfigs:
      - id: scratch
        localMount: /scratch
    - id: burst
      computeId: spill
      staticNodeCount: '1'
      maxDynamicNodeCount: '3'
      storageConfigs:
      - id: scratch
        localMount: /scratch
    partitions:
    - id: train
      nodeSetIds: [fixed]
    - id: dev
      nodeSetIds: [burst, fixed]
    defaultPartition: train
