"""The review page: as a file beside a table of predictions, and live from a server on this machine."""
