"""Which articles may be shown, written once for boxes and target lists alike."""
