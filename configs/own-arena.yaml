# Evolution in an arena of your own, with a hierarchy of your own in the first population.
# Files are looked for beside this one.
task:
  arena: arenas/two-halls.yaml
evolution:
  max_env_steps: 2e6
  initial: [naive, hierarchies/shallow.yaml]
