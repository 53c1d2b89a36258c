# Li, Gao, Liu and Luo. Where the paper is silent, this follows FixMatch.
base: paper-fixmatch
steps: 204800
labelled_batch: 128
unlabelled_batch: 896
labelled_in_pool: false
cases:
  - {for_methods: [dcc], for_data: [svhn], options: {beta: 0.5}}
  - {for_methods: [dcc], for_data: [cifar100, cifar-fs, fc100], options: {alpha: 0.5}}
