# The default for 5,000 or more other images.
steps: 8000
validate_every: 800
labelled_batch: 48
unlabelled_batch: 96
ramp: 0.2
average: 0.99
strong_labelled: false
network: {name: fast, width: 32}
weak: {shift: 0.125}
strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.03}
cases:
  - {for_methods: [dcc], options: {beta: 0, diversity: 0}}
  - {for_methods: [freematch], options: {momentum: 0.99}}
  - {for_methods: [wct, deep_cotraining], steps: 4000}
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 2, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1}
