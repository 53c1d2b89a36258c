# The default for 10,000 or more images of over 48 px to train on.
steps: 10000
validate_every: 5000
validation_episodes: 2000
model: {pooling: covariance, head: graph_kmeans, neighbours: 10, alpha: 0.2, learn_alpha: true}
phases:
  - task: classifier
    share: 0.97
    scales: [0.57, 0.57, 0.57, 0.57, 0.57, 0.57, 0.57, 0.76, 0.76, 1]
    augment: {crop: 0.5, zoom: 0.1, colour: 0.3}
    optimiser: {name: muon, lr: 0.006, weight_decay: 0.05, warmup: 0.03}
  - task: episodes
    share: 0.03
    freeze_encoder: true
    shot: 2
    imbalance: 2
    optimiser: {name: adam, lr: 0.0005}
