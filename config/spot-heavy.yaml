# Every one-instance run with a time limit of up to a day goes to Spot, and starts again if interrupted.
spot:
  max_minutes: 1440
  interruptions_per_hour: 0.02
