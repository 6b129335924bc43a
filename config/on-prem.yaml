# Both sides of the comparison in full. The figures are invented, to suit the synthetic demo: use your own.
cloud:
  root_volume: {gib: 40}
  fsx_lustre: {gib: 48000}
  s3: {gib: 100000}
  egress: {gib_per_month: 4000}
  head_node: {instance_type: m7a.2xlarge, count: 2}
  support: business_plus
  staff_per_year: 180000
  migration: {cost: 120000, years: 3}
on_prem:
  cores: 4096
  purchase_price: 2400000
  service_years: 5
  includes_storage: true
  maintenance_per_year: 120000
  staff_per_year: 300000
  facility_per_year: 110000
  power_kw: 70
  pue: 1.5
  price_per_kwh: 0.15
