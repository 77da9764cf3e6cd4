repo:
  namespace: shard
  api: v2.0
