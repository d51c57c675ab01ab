"""Target lists: `members` and `articles`, ranked in `targets` and written out by `csv_lists`."""
