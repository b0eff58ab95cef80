"""Reads what robots record: MCAP, ROS bags, ULog and HDF5."""
