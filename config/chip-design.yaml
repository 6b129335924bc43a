# A chip-design farm: many small jobs that hold costly licences, so they get fast cores with much memory,
# share nodes, and are never interrupted.
site:
  gpus: none
workload:
  default_max_mem_gb: 8
instances:
  allow: ['[cmr][7-9][ai].*', 'r7iz.*', 'm5zn.*', 'z1d.*', 'x2i*', 'x8*', 'u-*', 'u7i*']
  memory_reserved: 0.05
placement:
  mode: shared
spot:
  max_minutes: 0
