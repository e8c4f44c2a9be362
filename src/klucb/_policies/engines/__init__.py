"""What the engines of several kinds share."""
