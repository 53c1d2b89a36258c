# The default for 30,000 or more images of over 48 px to train on.
steps: 38000
validate_every: 9500
validation_episodes: 2000
extra_views:
  - {scale: 1.33, mirror: true}
  - {scale: 1.33, crop: 0.2}
  - {scale: 0.67, crop: 0.4, mirror: true}
  - {scale: 0.76}
model: {pooling: covariance, head: graph_kmeans, neighbours: 10, alpha: 0.2, learn_alpha: true}
phases:
  - task: classifier
    share: 0.995
    temperature: 12
    scales: [0.57, 0.57, 0.57, 0.57, 0.57, 0.57, 0.57, 0.76, 0.76, 1]
    augment: {crop: 0.5, zoom: 0.1, colour: 0.3}
    optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.02}
  - task: episodes
    share: 0.005
    freeze_encoder: true
    shot: 2
    imbalance: 2
    optimiser: {name: adam, lr: 0.0005}
