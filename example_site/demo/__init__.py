"""What the demo command fills the newspaper with: stories, accounts and simulated reads."""
