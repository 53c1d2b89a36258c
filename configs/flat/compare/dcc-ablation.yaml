plain consistency: {method: dcc, options: {dynamic: false, alpha: 1, beta: 0, diversity: 0}}
DWCR: {method: dcc, options: {beta: 0, diversity: 0}}
DWCR and SCPL: {method: dcc, options: {beta: 0.1, diversity: 0}}
with our diversity term: {method: dcc, options: {beta: 0.1, diversity: 3}}
