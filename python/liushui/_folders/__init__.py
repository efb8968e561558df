"""Long tables as folders of Parquet files, the way Spark lays them out."""
