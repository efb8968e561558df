"""Reads users' tables however they were saved, and folders of Parquet."""
