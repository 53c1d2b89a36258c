plain consistency: {method: dcc, survey: 0, options: {dynamic: false, alpha: 1, beta: 0, diversity: 0}}
DWCR: {method: dcc, survey: 0, options: {beta: 0, diversity: 0}}
DWCR and SCPL: {method: dcc, survey: 0, options: {beta: 0.1, diversity: 0}}
with our survey and diversity term: {method: dcc, survey: 250, options: {beta: 0.1, diversity: 3}}
