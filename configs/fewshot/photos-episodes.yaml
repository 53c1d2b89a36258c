# The default for colour or large images under a head other than tpn and graph_kmeans: episodes from the start.
steps: 4000
validate_every: 500
phases:
  - way: 12
    query: 5
    augment: {crop: 0.4, zoom: 0.1, colour: 0.3}
    optimiser: {name: muon, lr: 0.004, weight_decay: 0.05, warmup: 0.03}
