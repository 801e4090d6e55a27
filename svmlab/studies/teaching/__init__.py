"""Small problems, slowed-down solvers and figures for the chapters on the foundations."""
