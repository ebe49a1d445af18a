"""From files of text to Parquet shards."""
