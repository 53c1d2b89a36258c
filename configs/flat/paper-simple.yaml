# The reference setting of the five simple methods. With nesterov or sgd in place of adam, raise the rate.
mixed_precision: false
network: {name: small_cnn, standardise: true}
labelled_batch: 128
unlabelled_batch: 128
labelled_in_pool: false
labelled_passes: 1000
mirror: false
optimiser: {name: adam, lr: 0.001, schedule: constant}
cases:
  # Smoothing holds confidence near 0.91, so the two methods with a threshold of 0.95 go without.
  - {for_methods: [supervised, entropy, inform_max], smoothing: 0.1}
  - {for_methods: [pi_model, temporal_ensembling, mean_teacher, mixmatch], ramp: 0.26667}
  - {for_methods: [mean_teacher], average: 0.999}
  # Their papers need a heavy view.
  - {for_methods: [dcc, fixmatch, flexmatch, freematch, softmatch], strong: {randaugment: 2, cutout: 0.5}}
