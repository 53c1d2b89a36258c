# The default for a pretrained encoder or a run, with fewer than 5,000 images. Only a linear layer learns.
steps: 500
validate_every: 125
labelled_batch: 64
unlabelled_batch: 128
ramp: 0.1
cached_views: 0  # Each takes as long to embed as the images do, and near neighbours serve as well.
neighbours: 8
network: {noise: 0.5}
strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
optimiser: {name: adam, lr: 0.006, warmup: 0.05}
cases:
  - {for_methods: [dcc], options: {diversity: 3}}
  - {for_methods: [mean_teacher], average: 0.99}
  - {for_methods: [freematch, softmatch], options: {momentum: 0.99}}
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 1, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1, diversity: 1}
