# A chip-design farm: many small jobs that hold costly licences, so they get fast cores with much memory,
# share nodes, and are never interrupted.
site:
  gpus: none
workload:
  default_max_mem_gb: 8
instances:
  min_ghz: 3.9  # the eighth generation, and the z types of earlier ones
  deny: ['*.metal*', 'hpc*']
  memory_reserved: 0.05
placement:
  mode: shared
spot:
  max_minutes: 0
