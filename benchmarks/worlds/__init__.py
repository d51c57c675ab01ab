"""Simulated news sites, on which boxes change what is read."""
