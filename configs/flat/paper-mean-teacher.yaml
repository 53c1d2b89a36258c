# Tarvainen and Valpola 2017, as nearly as these settings allow.
mixed_precision: false
network: {name: cnn13, noise: 0.15, standardise: true}
steps: 150000
unlabelled_batch: 100
ramp: 0.26667
average: 0.999
weak: {shift: 0.0625}
strong: {shift: 0.0625}
optimiser: {name: adam, lr: 0.003, warmup: 0.26667, schedule: cosine}
cases:
  # Their papers need a heavy view.
  - {for_methods: [dcc, fixmatch, flexmatch, freematch, softmatch], strong: {randaugment: 2, cutout: 0.5}}
