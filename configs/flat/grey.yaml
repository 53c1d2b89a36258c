# The default for fewer than 5,000 grey images of up to 48 px.
mixed_precision: false  # as in grey-long
steps: 600
validate_every: 60
labelled_batch: 20
unlabelled_batch: 64
ramp: 0.3
average: 0.99
strong_labelled: true
network: {name: fast, width: 16}
weak: {}
strong: {shift: 0.08, rotate: 12, zoom: 0.12, shear: 0.15, elastic: 0.04, cutout: 0.4}
optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.03}
cases:
  - {for_methods: [dcc], options: {beta: 0, diversity: 1}}
  - {for_methods: [freematch], options: {momentum: 0.99}}
  - {for_methods: [wct, deep_cotraining], steps: 250}
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 2, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1}
