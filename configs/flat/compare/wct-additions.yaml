# What the default recipes add to WCT, one at a time.
as by default: {method: wct}
no diversity term: {method: wct, options: {diversity: 0}}
no weak guesses: {method: wct, options: {weak_guesses: false}}
