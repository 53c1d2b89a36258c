# Ma and Wang, which follows Deep Co-Training.
mixed_precision: false
network: {name: cnn13, noise: 0.15, standardise: true}
unlabelled_batch: 100
unlabelled_passes: 600
ramp: 0.13333  # 80 passes
weak: {shift: 0.0625}
strong: {shift: 0.0625}
optimiser: {name: sgd, lr: 0.1, weight_decay: 0.0001, schedule: cosine}
cases:
  - {for_data: [mnist], unlabelled_passes: 100, ramp: 0.8}
  - {for_methods: [mean_teacher], average: 0.999}
  # Their papers need a heavy view.
  - {for_methods: [dcc, fixmatch, flexmatch, freematch, softmatch], strong: {randaugment: 2, cutout: 0.5}}
