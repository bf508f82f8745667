"""Scores the scene-volume estimators on the data set of Elmadjian et al. (2018). Runs on a workstation."""
