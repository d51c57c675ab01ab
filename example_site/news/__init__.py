"""The newspaper. `recsim.py` is all that it writes for the recommender."""
