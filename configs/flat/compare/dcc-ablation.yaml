plain consistency: {method: dcc, survey: 0, hints: 0, options: {dynamic: false, alpha: 1, beta: 0, diversity: 0, teacher: false}}
DWCR: {method: dcc, survey: 0, hints: 0, options: {beta: 0, diversity: 0, teacher: false}}
DWCR and SCPL: {method: dcc, survey: 0, hints: 0, options: {beta: 0.1, diversity: 0, teacher: false}}
with our survey and diversity term: {method: dcc, survey: 250, hints: 0, options: {beta: 0.1, diversity: 3, teacher: false}}
