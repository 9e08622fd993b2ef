# For a workstation; ./run selects it. It sets no resources, which belong to the rules.
rerun-incomplete: true
scheduler: greedy
quiet: [rules, host]
