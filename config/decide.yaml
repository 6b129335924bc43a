# Own, rent or both: hpccost decide reports/jobs.csv -c config/decide.yaml
# The figures are invented, to suit the synthetic demo: use your own.
extends: on-prem.yaml  # today's cluster, and the rest of the cloud bill
site:
  cpu: Xeon Gold 6248
  kg_co2_per_kwh: 0.25
  cost_centers:  # the first pattern that matches a job's project, queue or user
    "gpu*": Machine learning
    "*": Other research
finance:
  currency: USD  # of every amount here and in on-prem.yaml
  # per_dollar: 0.92  # with another currency, such as EUR
  tax: 0.21
  years: 5
  discount_rate: 0.04
  growth: {cpu: 0.1, gpu: 0.15}
on_prem:
  years_left: 0
new_cluster:  # staff, floor space and the price of power come from on_prem
  fixed_price: 400000
  maintenance_per_year: 60000
  nodes:
    - {name: cpu, cores: 128, memory_gib: 768, cpu: Genoa, price: 22000, watts: 900}
    - {name: large memory, cores: 128, memory_gib: 3072, cpu: Genoa, price: 45000, watts: 1100}
    - {name: gpu, cores: 64, memory_gib: 1024, gpus: 8, gpu_model: H100, price: 260000, watts: 6000}
