# The default for 5,000 or more grey images of up to 48 px.
mixed_precision: false  # in bfloat16, a wrong cluster settles more often
steps: 5500
validate_every: 550
labelled_batch: 20
unlabelled_batch: 128
ramp: 0.2
average: 0.99
strong_labelled: true
network: {name: fast, width: 16}
weak: {}
strong: {shift: 0.1, rotate: 20, zoom: 0.2, shear: 0.25, elastic: 0.06, cutout: 0.4}
optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.03}
cases:
  - {for_methods: [dcc], options: {beta: 0, diversity: 3}}
  - {for_methods: [freematch], options: {momentum: 0.99}}
  - {for_methods: [deep_cotraining], steps: 2200}
  - for_methods: [wct]
    steps: 4400  # with half as many, a wrong cluster can settle before the labels have told
    options: {agreement: 1, pseudo: 2, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1, diversity: 3}
