# Each method's own paper. docs/papers.md says what is rebuilt or filled in.
mixed_precision: false
cases:
  # The reference setting of the simple methods. With nesterov or sgd in place of adam, raise the rate.
  - for_methods: [supervised, entropy, pseudo, pseudo_entropy, inform_max]
    network: {name: small_cnn}
    labelled_batch: 128
    unlabelled_batch: 128
    labelled_passes: 1000
    mirror: false
    optimiser: {name: adam, lr: 0.001, schedule: constant}
  # Smoothing holds confidence near 0.91, so the two methods with a threshold of 0.95 go without.
  - for_methods: [supervised, entropy, inform_max]
    smoothing: 0.1

  - for_methods: [dcc, fixmatch, freematch]
    network: {name: wrn_28_2}
    validate_every: 2048
    average: 0.999
    weak: {shift: 0.125}
    strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
    optimiser: {name: nesterov, lr: 0.03, weight_decay: 0.0005, schedule: fixmatch}
  - for_methods: [fixmatch, freematch]
    steps: 1048576
    labelled_batch: 64
    unlabelled_batch: 448
  - for_methods: [dcc]
    steps: 204800
    labelled_batch: 128
    unlabelled_batch: 896
    options: {alpha: 2, beta: 0.1, m: 9}
  - {for_methods: [dcc], for_data: [svhn], options: {beta: 0.5}}
  - {for_methods: [dcc], for_data: [cifar100, cifar-fs, fc100], options: {alpha: 0.5}}

  - for_methods: [wct, deep_cotraining, mean_teacher]
    network: {name: cnn13, noise: 0.15}
    unlabelled_batch: 100
    weak: {shift: 0.0625}
    strong: {shift: 0.0625}
  - for_methods: [wct, deep_cotraining]
    unlabelled_passes: 600
    ramp: 0.13333  # 80 epochs
    optimiser: {name: sgd, lr: 0.1, weight_decay: 0.0001, schedule: cosine}
  - {for_methods: [wct, deep_cotraining], for_data: [mnist], unlabelled_passes: 100, ramp: 0.8}
  - for_methods: [mean_teacher]
    steps: 150000
    ramp: 0.26667
    average: 0.999
    optimiser: {name: adam, lr: 0.003, warmup: 0.26667, schedule: cosine}
