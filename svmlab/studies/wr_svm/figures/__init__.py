"""The figures of the WR-SVM chapters, novelty detection and the radius-margin bound."""
