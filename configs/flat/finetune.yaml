# The default when `finetune` is given. The linear layer starts as that of `pretrained` does.
steps: 300
validate_every: 150
finetune: 4
labelled_batch: 16
unlabelled_batch: 32
ramp: 0.1
neighbours: 8
weak: {shift: 0.125}
strong: {shift: 0.125, randaugment: 2, cutout: 0.5}
optimiser: {name: adam, lr: 0.00005, warmup: 0.1}
cases:
  - {for_methods: [dcc], options: {diversity: 3}}
  - {for_methods: [mean_teacher], average: 0.99}
  - {for_methods: [freematch, softmatch], options: {momentum: 0.99}}
  - for_methods: [wct]
    options: {agreement: 1, pseudo: 1, weak_guesses: true, attack_every: 8, two_sided: false, penalty: 1, diversity: 1}
