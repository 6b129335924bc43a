"""The replay against a real Slurm that powers nodes up and down. See docs/validation.md.

- The harness turns the product's parallelcluster.yaml into a slurm.conf, as ParallelCluster would, and
  installs its job_submit.lua unchanged. Each cluster lives in private namespaces with only a loopback
  network.
- A trace's jobs arrive at random over 450 s. One in ten is larger than a node. Time limits are one to four
  times the run time.
- A node is a slurmd that starts 4 s after Slurm asks for it, and is stopped after a minute without work.
  Its hours run from the request to the stop, as a cloud would bill them.
- A wait runs from the call of sbatch to the first line of the job's script.
- The replay boots in 21 s. Slurm looks for booted nodes every 30 s, which adds 15 s on average, and its
  daemons add about 2 s.
- With shortened intervals, the scheduler and backfill run every second, and a stopped node may be launched
  again after 2 s. The case with real intervals is shown but not judged.
- The command fails if a case misses a target over its seeds together. A second's difference changes which
  job gets a node, so Slurm does not repeat itself exactly either.
"""
