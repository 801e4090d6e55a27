"""The figures of the OCO-PSO chapters, the race and the sparse models."""
