"""From a table with text and gaps to a matrix that an estimator can take."""
