"""Gaze in the scene volume without glints, after Elmadjian, Shukla, Diaz Tula and Morimoto (COGAIN 2018)."""
