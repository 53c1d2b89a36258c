"""From files as people have them to pixels, rows and paths."""
