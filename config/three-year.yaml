# Three-year Savings Plans, paid in advance. These are the defaults.
savings_plans:
  term_years: 3
  payment: all_upfront
