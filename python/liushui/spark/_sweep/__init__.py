"""A sweep's trials as one Spark job."""
