"""From images to vectors: the one interface, its sources, its file, and embedding through the cache."""
