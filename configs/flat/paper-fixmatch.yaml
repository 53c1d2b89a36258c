# Sohn et al. 2020, which FlexMatch, FreeMatch and SoftMatch follow.
mixed_precision: false
network: {name: wrn_28_2}
steps: 1048576
validate_every: 2048
labelled_batch: 64
unlabelled_batch: 448
average: 0.999
weak: {shift: 0.125}
strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
optimiser: {name: nesterov, lr: 0.03, weight_decay: 0.0005, schedule: fixmatch}
cases:
  - {for_methods: [pi_model, temporal_ensembling, mean_teacher, vat, mixmatch, wct, deep_cotraining], ramp: 0.4}
  # Their papers have no heavy augmentation.
  - {for_methods: [mean_teacher, wct, deep_cotraining], strong: {randaugment: 0, cutout: 0}}
