"""Any models on any table: their search spaces, the folds, and the protocol that compares them."""
