"""Jobs replayed on an autoscaling cluster, in compiled steps."""
