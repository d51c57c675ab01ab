"""Read-next boxes and target lists for Django news sites. Start at `shortcuts` and `sources`."""
