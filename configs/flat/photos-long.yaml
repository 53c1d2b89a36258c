# The default for 5,000 or more other images.
base: photos
steps: 8000
validate_every: 800
labelled_batch: 48
unlabelled_batch: 96
ramp: 0.2
