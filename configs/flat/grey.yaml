# The default for fewer than 5,000 grey images of strokes, such as digits and characters, of up to 48 px.
mixed_precision: false  # in bfloat16, a wrong cluster settles more often
steps: 1500
validate_every: 150
labelled_batch: 20
unlabelled_batch: 128
ramp: 0.1
average: 0.99
fading_lean: true  # counted twice, the shares would lose the rare classes
strong_labelled: true
network: {name: fast, width: 16}
weak: {}
strong: &warps {shift: 0.08, rotate: 12, zoom: 0.12, shear: 0.15, elastic: 0.04, cutout: 0.4, spare: 0.15}
optimiser: {name: muon, lr: 0.005, weight_decay: 0.05, warmup: 0.03}
cases:
  - {for_methods: [dcc, wct], survey: 250, options: {diversity: 3}}
  - {for_methods: [dcc], ramp: 0.03, options: {diversity: 12}}  # or a cluster, such as crossed sevens, settles wrongly
  - {for_methods: [freematch, softmatch], options: {momentum: 0.99}}
  - {for_methods: [pi_model, temporal_ensembling, mixmatch], weak: *warps}  # They have only the one view.
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 2, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1}
