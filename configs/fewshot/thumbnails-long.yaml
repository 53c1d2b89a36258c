# The default for 10,000 or more images to train on, in colour and of up to 48 px.
steps: 4000
size: 56
validate_every: 2000
validation_episodes: 2000
extra_views: [{mirror: true}]
model: {pooling: covariance, head: graph_kmeans, neighbours: 10, alpha: 0.2, learn_alpha: true}
phases:
  - task: classifier
    share: 0.95
    scales: [0.57, 0.57, 0.72, 0.86, 1]
    augment: {crop: 0.3, zoom: 0.1, colour: 0.3}
    optimiser: {name: muon, lr: 0.006, weight_decay: 0.05, warmup: 0.03}
  - task: episodes
    share: 0.05
    freeze_encoder: true
    shot: 2
    imbalance: 2
    optimiser: {name: adam, lr: 0.0005}
