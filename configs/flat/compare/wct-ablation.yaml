# For --config paper-wct: the default network has no noise or dropout to remove.
whole: {method: wct}
no noise: {method: wct, network: {noise: 0}}
no dropout: {method: wct, network: {dropout: false}}
no augmentation:
  method: wct
  mirror: false
  weak: &none {shift: 0, rotate: 0, zoom: 0, shear: 0, elastic: 0, colour: 0, randaugment: 0, cutout: 0}
  strong: *none
