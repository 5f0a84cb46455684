"""Pictures, from plain arrays and labels."""
