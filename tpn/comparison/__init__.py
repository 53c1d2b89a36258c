"""Several methods, heads or settings, trained over several seeds under one protocol. Both tracks use it."""
