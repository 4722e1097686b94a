# Any of this can be overridden on the command line, or by a later --profile. See docs/cluster.md.
executor: slurm
jobs: 50
cores: all  # No job asks for more threads than the login node has.
local-cores: 2
latency-wait: 60
slurm-jobname-prefix: bagmc

# Each retry doubles the job's memory and time.
retries: 2

# Short steps share a submission.
groups:
  run_bagging: experiments
  run_ampmc: experiments
  compute_theory: experiments
  aggregate_results: reporting
  draw_figures: reporting
  write_report: reporting
group-components:
  experiments: 3
