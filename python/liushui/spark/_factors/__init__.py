"""Factor builds: a plan's stages as Spark jobs."""
