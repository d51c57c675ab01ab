"""Goes through past reads again, to fit the blend and to score it beside the `baselines`."""
