"""Target lists: `members` of the audience, ranked in `targets`, written out by `csv_lists`."""
