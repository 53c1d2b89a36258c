# The default when `finetune` is given. The linear layer starts as that of `pretrained` does.
base: pretrained
steps: 300
validate_every: 150
finetune: 4
cached_views: null
labelled_batch: 16
unlabelled_batch: 32
network: {noise: 0}
weak: {shift: 0.125}
optimiser: {lr: 0.00005, warmup: 0.1}
