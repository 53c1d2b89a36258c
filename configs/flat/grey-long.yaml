# The default for 5,000 or more grey images of strokes.
base: grey
steps: 5500
validate_every: 550
unlabelled_batch: 96
strong: &warps {shift: 0.1, rotate: 20, zoom: 0.2, shear: 0.25, elastic: 0.06, spare: 0.05}
network: {width: 24}
cases:
  - {for_methods: [dcc], hints: 3, options: {diversity: 3}}
  - {for_methods: [pi_model, temporal_ensembling, mixmatch], weak: *warps}
