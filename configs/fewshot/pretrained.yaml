# The default for a pretrained encoder or a run, which stays as it is: only the head learns, and σ.
steps: 1000
validate_every: 250
model: {head: graph_kmeans, neighbours: 10, alpha: 0.2, learn_alpha: true, bounded_sigma: true}
phases:
  - freeze_encoder: true
    optimiser: {name: adam, lr: 0.0005}
mirror: false
