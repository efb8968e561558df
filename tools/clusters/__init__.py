"""Real HDFS, YARN and Spark daemons on one machine, for tests and benchmarks."""
