# Each is priced on the demo's synthetic workload, with prices.csv.
defaults: {}
on-demand: {spot.max_minutes: 0, savings_plans.commitments: none}
one-year: {savings_plans.term_years: 1, savings_plans.payment: no_upfront}
graviton: {instances.arch: [arm64, x86_64], instances.allow: ['*']}
spot-heavy: {spot.max_minutes: 1440, spot.interruptions_per_hour: 0.02}
threads-and-speed: {site.cpu_unit: thread, instances.speed: {'c7*': 1.4, 'hpc*': 1.2}, instances.memory_reserved: 0.1}
fixed-commitments: {savings_plans.commitments: {compute: 20, instance: {c7a: 10}}, prices.discount: 0.12}
window-and-filter:
  workload: {starttime: '2025-01-20', endtime: '2025-03-20', exclude: [['2025-02-10', '2025-02-13']], queues: ['-gpu']}
few-types: {instances.allow: [c6i], site.gpus: none}
whole-bill:
  prices.discount: 0.05
  cloud:
    root_volume: {gib: 40}
    fsx_lustre: {gib: 48000}
    s3: {gib: 100000}
    egress: {gib_per_month: 4000}
    head_node: {instance_type: m7a.2xlarge, count: 2}
    pcs: {controller: large}
    support: business_plus
    staff_per_year: 180000
    software_per_year: 25000
    migration: {cost: 120000, years: 3}
  on_prem:
    {cores: 4800, purchase_price: 2400000, cost_of_capital: 0.04, staff_per_year: 300000, power_kw: 70, pue: 1.5, price_per_kwh: 0.15}
first-release:
  {placement.mode: per_job, placement.arrival: start, instances.memory_reserved: 0, savings_plans.commitments: cheapest, cloud.nat_gateway.count: 0}
per-job: {placement.mode: per_job}
long-waits: {placement.max_wait: 12}
shared-capped:
  placement:
    mode: shared
    arrival: eligible
    idle_seconds: 120
    multi_node: exclusive
    pools: [{instance_type: hpc6a.48xlarge, max_instances: 40}, {instance_type: r7a.8xlarge}, {instance_type: c7a.4xlarge, spot: true}]
shared-owned:
  placement: {mode: shared, owned: {nodes: 30, cores: 64, memory_gib: 256}}
  on_prem: {cores: 4800, purchase_price: 2400000}
