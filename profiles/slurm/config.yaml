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
  read: preparation
  scale: preparation
  bagging: experiments
  ampmc: experiments
  theory: experiments
  aggregate: reporting
  figures: reporting
  report: reporting
group-components:
  experiments: 3
