# Allow Arm processors. Every code must be built for Arm; GPU jobs stay on x86.
# Add what you measure against your own cores under `speed`, such as {c7g: 0.9}.
instances:
  arch: [x86_64, arm64]
  speed: {}
