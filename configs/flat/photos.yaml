# The default for fewer than 5,000 other images: photos and textures, in colour or grey.
steps: 1000
validate_every: 100
labelled_batch: 32
unlabelled_batch: 64
ramp: 0.3
average: 0.99
strong_labelled: false
zca: true
extra_views: [{mirror: true}]
network: {name: fast, width: 32}
weak: {shift: 0.125}
strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.03}
cases:
  - {for_methods: [dcc, wct], survey: 250}
  - {for_methods: [dcc], options: {diversity: 3, teacher: true}}
  - {for_methods: [freematch, softmatch], options: {momentum: 0.99}}
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 2, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1, diversity: 1}
