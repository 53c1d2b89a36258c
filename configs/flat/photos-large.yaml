# The default for 40,000 or more other images, of up to 48 px.
base: photos
steps: 36000
validate_every: 3000
labelled_batch: 32
unlabelled_batch: 112
ramp: 0.05
average: 0.998
network: {growth: [3, 8]}
strong: {shift: 0.125, randaugment: 2, cutout: 0.4}
optimiser: {lr: 0.004}
