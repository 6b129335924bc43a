# No commitment and no Spot: the price of being free to leave.
spot:
  max_minutes: 0
savings_plans:
  commitments: none
