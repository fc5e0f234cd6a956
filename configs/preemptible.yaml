# A long job on a machine that may be taken away. The same line starts it and resumes it:
#   jaxmaxq train configs/preemptible.yaml --resume --out runs/long
task:
  arena: e3
runs: 64
evolution:
  max_env_steps: 5e7
checkpoint:
  every_seconds: 120
  keep: 3
