# Liu et al. 2019, as the authors' code has it. For tieredImageNet, --steps 250000 halves the rate every 25,000.
steps: 100000
validate_every: 500
mirror: false
mixed_precision: false
model: {neighbours: 20, alpha: 0.99}
phases:
  - optimiser: {name: adam, lr: 0.001, schedule: halving}
