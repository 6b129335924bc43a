# One-year Savings Plans, paid monthly.
savings_plans:
  term_years: 1
  payment: no_upfront
