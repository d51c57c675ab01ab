"""From page views and log files to the reads table."""
