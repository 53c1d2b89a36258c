"""One head to a file. `tpn.fewshot.head` says what they have in common."""
