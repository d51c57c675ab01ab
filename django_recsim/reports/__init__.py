"""What people and monitors are told about the recommender."""
