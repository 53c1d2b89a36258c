# The default for fewer than 10,000 colour images to train on, or grey ones over 48 px.
steps: 1500
validate_every: 300
validation_episodes: 2000
model: {pooling: covariance, head: graph_kmeans, neighbours: 10, alpha: 0.2, learn_alpha: true}
phases:
  - task: classifier
    share: 0.93
    batch: 64
    scales: [0.57, 0.57, 0.57, 0.76, 1]
    augment: {crop: 0.6, zoom: 0.1, rotate: 10, colour: 0.4}
    optimiser: {name: muon, lr: 0.005, weight_decay: 0.1, warmup: 0.03}
  - task: episodes
    share: 0.07
    freeze_encoder: true
    shot: 2
    imbalance: 2
    optimiser: {name: adam, lr: 0.0005}
