"""Episodes and batches, as rows of a store. Each is a pure function of the seed and the step."""
