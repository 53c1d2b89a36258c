# The default for the head context_graph on a pretrained encoder or a run, which stays as it is.
steps: 1500
validate_every: 500
validation_episodes: 2000
mirror: false
model: {head: context_graph}
phases:
  - freeze_encoder: true
    shot: 1
    imbalance: 2  # or it learns to assume equal counts
    optimiser: {name: adam, lr: 0.01}
