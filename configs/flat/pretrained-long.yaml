# The default for a pretrained encoder or a run, with 5,000 or more images.
base: pretrained
steps: 1500
validate_every: 375
unlabelled_batch: 512
