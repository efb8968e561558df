"""What a finished run shows, and how it is saved and loaded."""
