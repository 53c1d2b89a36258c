# The protocol of each method's own paper. docs/papers.md says what is rebuilt or filled in.
cases:
  - {for_methods: [supervised, entropy, pseudo, pseudo_entropy, inform_max], base: paper-simple}
  - {for_methods: [dcc], base: paper-dcc}
  - {for_methods: [wct, deep_cotraining], base: paper-wct}
  - {for_methods: [fixmatch, flexmatch, freematch, softmatch], base: paper-fixmatch}
  - {for_methods: [mean_teacher], base: paper-mean-teacher}
