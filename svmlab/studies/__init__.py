"""A folder for each question, with its protocol, published values and figures. None imports another."""
